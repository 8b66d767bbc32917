-- One row: changes whenever the facts that a target last saw do.
select
    (
        select sum(hash(source, day, digest)) from store.digests
        where target = $1
    ) as facts,
    (select sum(hash(meter_id, as_of)) from {facts}.meters) as clocks
