-- One row per meter with a reading from the half year before $1 that was corrected after that time.
select distinct series as meter_id
from loads.history
where kind = 'meters' and not is_removed and until between $1 - interval 183 days and $1
group by series, channel, ts
having count(*) > 1 and arg_max(value, load_id) != coalesce(
    arg_max(value, load_id) filter (where loaded_at <= $1), arg_min(value, load_id)
)
