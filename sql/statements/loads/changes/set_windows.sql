-- For each series, the span to rewrite, [opens, closes), and the wider one whose records decide it.
-- The margin is longer than any interval, so that a change reaches no reading outside its window.
create or replace temp table windows as
select
    series,
    min(changes.opens) - interval 26 hour as opens,
    max(changes.closes) + interval 26 hour as closes,
    min(changes.opens) - interval 52 hour as reads_from,
    max(changes.closes) + interval 52 hour as reads_until
from changes
where kind = $1
group by series;
