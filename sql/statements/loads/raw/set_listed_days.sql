-- `fresh` holds the meters that each calendar is for, and what its days mean.
create or replace temp table listed_days as
select
    fresh.source_id,
    fresh.meter_id,
    fresh.period,
    fresh.open_only,
    fresh.says_open,
    standing.wall::date as day,
    arg_max(standing.value, standing.load_id) = 1 as is_marked
from standing
inner join fresh on standing.source_id = fresh.source_id
where standing.channel = '' and standing.value is not null
group by all;
