-- A stray word does not turn a column of numbers into text.
select
    channel,
    case
        when bool_or(is_key) then 'varchar'
        when count(value) * 2 >= count(*) then 'double'
        when bool_and(lower(words) in ('true', 'false')) then 'boolean'
        else 'varchar'
    end
from cells
group by channel
order by bool_or(is_key) desc nulls last, channel asc;
