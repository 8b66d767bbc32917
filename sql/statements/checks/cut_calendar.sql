-- calendar as of each meter's as_of, from its full build.
select calendar.* from {whole} as calendar
inner join (
    select
        meter_id,
        ((as_of + to_seconds(horizon_seconds)) at time zone timezone)::date + 62 as stop
    from {facts}.meters
) as meters on calendar.meter_id = meters.meter_id
where calendar.local_date < meters.stop
