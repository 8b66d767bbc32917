-- Deletes the quantiles of forecasts that are no longer the latest, and those whose level is not in $1.
delete from output.quantiles
where origin not in (select origin from output.latest) or not list_contains($1::double[], quantile)
