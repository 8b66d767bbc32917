-- A register's reading is judged by all of the readings before it.
update changes set opens = '1900-01-01', closes = '2200-01-01'
where kind = 'meters' and series in (
    select series.series
    from loads.series
    inner join loads.files on series.file_id = files.file_id
    where list_contains($1, files.source_id)
);
