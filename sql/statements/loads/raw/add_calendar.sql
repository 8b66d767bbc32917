-- A day is closed if any calendar closes it. Lists of open days add up, and close the days between theirs.
insert into raw.calendar
with open_spans as (
    select
        meter_id,
        min(day) as first_day,
        max(day) as last_day,
        -- After a year's last term comes its long holiday. After any other, only a week is taken to be closed.
        (first_day + to_years(date_sub('year', first_day, last_day)::integer + 1))::date as anniversary,
        if(anniversary - last_day <= 100, anniversary, last_day + 8) as ends
    from listed_days
    where open_only
    group by meter_id
),

outside as (
    select meter_id, unnest(range(first_day, ends, interval 1 day))::date as day from open_spans
    except
    select meter_id, day from listed_days
    where open_only
),

said as (
    select meter_id, day, is_marked as is_closed from listed_days
    where period is null and not open_only and (is_marked or says_open)
    union all
    select meter_id, day, true from outside
)

select meter_id, day, bool_or(is_closed) from said
group by meter_id, day
order by meter_id, day;
