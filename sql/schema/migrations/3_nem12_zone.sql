-- NEM12 from outside the national market was read in market time. The next load places the mended times.
update loads.records set wall = wall + shifts.shift, issued = issued + shifts.shift
from (
    select
        files.file_id,
        case coalesce(settings ->> 'timezone', settings ->> 'site_timezone', project_zone)
            when 'Australia/Perth' then interval 120 minute
            when 'Australia/West' then interval 120 minute
            when 'Australia/Eucla' then interval 75 minute
            when 'Australia/Darwin' then interval 30 minute
            when 'Australia/North' then interval 30 minute
        end as shift
    from loads.files
    inner join loads.sources on files.source_id = sources.source_id
    where sources.kind = 'meters' and (settings -> 'time') is null
) as shifts
where records.file_id = shifts.file_id and shifts.shift is not null and regexp_full_match(channel, '[abden][0-9a-z]');
