-- Rows of load_filled that would feed a model something other than a number.
{{ config(severity='warn') }}

select meter_id, ts, kwh from {{ ref('load_filled') }}
where not isfinite(kwh)
