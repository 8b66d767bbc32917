-- One row per training run whose files are kept: those in service, and each meter's newest few.
select run_id from output.serving
union
select run_id from output.trained
qualify row_number() over (partition by meter_id order by trained_at desc) <= $1
