-- One row: whether observed weather stands in for a forecast.
select count(*) > 0 as is_used from {facts}.weather
where is_stand_in
