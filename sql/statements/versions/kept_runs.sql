-- One row per model version whose files are kept: those in service, the one backtested, and each meter's newest few.
select run_id from output.serving
union
select any_value(run_id) from output.backtested
having count(*) > 0
union
select run_id from output.trained
where reason != 'backtest'
qualify row_number() over (partition by meter_id order by trained_at desc) <= $1
