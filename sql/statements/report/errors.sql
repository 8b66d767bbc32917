-- One row per chosen meter, model, breakdown and place in it: the MAE of the ensemble and the baselines.
select meter_id, model, breakdown, place, mae from error_breakdown
where {chosen} and model in ('ensemble', 'previous_day', 'previous_week')
order by all
