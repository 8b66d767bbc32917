-- Where the trained meters' known readings end, if one that reaches that end was read on 28 of the last 30 days.
-- Otherwise NULL, since the end may be that of a stray reading.
with recent as (
    select max(until) as closes, count(distinct epoch_us(until) // 86400000000) as days
    from {facts}.readings semi join output.serving using (meter_id)
    where until > (select max(as_of) from {facts}.meters) - interval 30 day
    group by meter_id
)

select if(max(days) >= 28, max(closes), null) from recent
where closes = (select max(recent.closes) from recent)
