-- One row per group and UTC day, whose end is ts: the factor that recent live errors ask for on its band.
{{ config(published=false, lookback='22d') }}

{{ group_scales(ref('group_steps')) }}
