select
    load_id,
    strftime(loaded_at, '%Y-%m-%d %H:%M'),
    kind,
    count(*),
    min(written_time)::date,
    max(written_time)::date,
    file || if(is_removed, ' (removed)', '')
from loads.history
where load_id > (select coalesce(max(loads.load_id), 0) from loads.loads) - $1
group by load_id, loaded_at, kind, file, is_removed
order by load_id;
