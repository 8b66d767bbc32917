-- One row per meter and run of closed days that each used nearer to an open day's energy than to a quiet day's.
{{ config(published=false) }}

with newest as (
    select meter_id, max(local_date) as local_date from {{ ref('whole_days') }}
    group by meter_id
),

-- Half a year keeps a summer's closure whole, with the open days before it.
days as materialized (
    select days.* from {{ ref('whole_days') }} as days
    inner join newest on days.meter_id = newest.meter_id and days.local_date > newest.local_date - 183
),

open_days as (
    select
        meter_id,
        local_date,
        median(import_kwh) over last_ten as open_kwh,
        greatest(median(lowest_kw) over last_ten, 0) * 24 as base_kwh,
        count(*) over last_ten as days
    from days
    where not is_closed
    window last_ten as (partition by meter_id order by local_date rows 9 preceding)
),

-- A weekend is set beside that weekday's habit, so that a shop which opens on Saturdays is left in peace.
closed_days as (
    select
        *,
        quantile_cont(import_kwh, 0.25) over (partition by meter_id order by local_date rows between 16 preceding and 1 preceding)
            as closed_kwh,
        quantile_cont(import_kwh, 0.25) over (
            partition by meter_id, weekday order by local_date rows between 8 preceding and 1 preceding
        ) as weekday_kwh
    from days
    where is_closed
),

compared as (
    select
        closed_days.*,
        open_days.open_kwh,
        case
            when closed_days.is_declared_closed then least(closed_days.closed_kwh, open_days.base_kwh)
            when closed_days.is_weekend then closed_days.weekday_kwh
            else closed_days.closed_kwh
        end as quiet_kwh,
        closed_days.import_kwh - quiet_kwh as excess_kwh
    from closed_days
    asof inner join open_days on closed_days.meter_id = open_days.meter_id and closed_days.local_date > open_days.local_date
    where open_days.days >= 5
),

wasteful as (
    select *, local_date - (row_number() over (partition by meter_id order by local_date))::integer as spell
    from compared
    where quiet_kwh < 0.7 * open_kwh and excess_kwh > {{ var('alert_closed_share', 0.5) }} * (open_kwh - quiet_kwh)
),

spells as (
    select
        meter_id,
        'closed_use' as kind,
        min(ts) as ts,
        max(ends_at) as ends_at,
        min(local_date) as first_date,
        count(*) as days,
        sum(import_kwh) as used_kwh,
        sum(quiet_kwh) as quiet_kwh,
        sum(excess_kwh) as excess_kwh,
        {{ money('excess_kwh * out_of_hours_cost / out_of_hours_kwh', 'wasteful.currency') }} as cost,
        {{ one_currency('wasteful.currency') }} as currency
    from wasteful
    group by meter_id, spell
)

select
    meter_id,
    kind,
    ts,
    ends_at,
    excess_kwh * own_share as excess_kwh,
    cost * own_share as cost,
    currency,
    printf(
        'Used %.0f kWh on %d closed day%s from %s, much as if open. Quiet days would have used %.0f kWh.',
        used_kwh, days, if(days = 1, '', 's'), first_date::varchar, quiet_kwh
    ) as message
from ({{ with_own_share('spells') }})
