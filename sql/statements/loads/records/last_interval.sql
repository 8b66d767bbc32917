select mode(seconds)
from loads.records
where
    seconds between 1 and 86399
    and load_id = (
        select loads.load_id
        from loads.loads
        inner join loads.files on loads.file_id = files.file_id
        where files.source_id = $1 and not loads.is_removed
        order by files.file_id = $2 desc, loads.load_id desc
        limit 1
    );
