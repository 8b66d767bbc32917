insert into store.digests
select
    $1,
    $2,
    unnest($3::integer[]),
    unnest($4::varchar[])
