-- One row: a hash that changes with the backtest. Its rows and their actuals are only ever replaced by a new run's.
select
    'all' as part,
    coalesce(sum(hash(run_id, meter_id, model, origin)), 0)::varchar as digest
from output.backtested
