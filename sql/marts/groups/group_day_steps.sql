-- One row per group, named in meter_id, and interval of a row of group_day_ahead.
{{ config(published=false, lookback='1d', lookahead='1d') }}

with summed as (
    select sums.* exclude (group_id), sums.group_id as meter_id, zones.timezone
    from {{ ref('group_steps') }} as sums
    inner join (select distinct group_id, timezone from {{ ref('group_meters') }}) as zones on sums.group_id = zones.group_id
),

spans as ({{ day_spans('from summed where step = 1') }})

{{ day_steps('spans', 'summed') }}
