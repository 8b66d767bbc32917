-- The columns of the source $1 in which at least half of the cells are numbers.
select channel
from loads.records
inner join loads.files on records.file_id = files.file_id
where files.source_id = $1 and words is not null
group by channel
having count(value) * 2 >= count(*);
