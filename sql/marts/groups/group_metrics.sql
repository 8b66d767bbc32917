-- One row per group: the scores of its summed backtest, where all of its meters were measured.
{{ config(unique_key='group_id') }}

with scales as ({{ group_scales(ref('group_backtests')) }})

select
    group_id,
    {{ scores() }}
from ({{ with_group_band(ref('group_backtests'), 'scales', is_live=false) }})
where actual_kwh is not null
group by group_id
