-- Puts the model versions in $2 into service for the meters in $1.
insert into output.serving select unnest($1::varchar[]), unnest($2::varchar[]), $3, $4
