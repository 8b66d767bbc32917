-- Everything that was ever loaded. The raw tables are worked out from these.
create schema if not exists loads;

-- One row per [[meters]], [[weather]], [[calendar]] or [[tables]] entry,
-- with the settings that its records were read with.
create table if not exists loads.sources (
    source_id integer not null,
    kind varchar not null,
    settings varchar not null,
    project_zone varchar not null,
    is_active boolean not null
);

-- One row per file of a source, as last read. A file that another has replaced is withdrawn.
create table if not exists loads.files (
    file_id integer not null,
    source_id integer not null,
    path varchar not null,
    digest varchar not null,
    -- For a query, the last value of its cursor.
    signature varchar not null,
    is_withdrawn boolean not null
);

-- One row per reading of a file that brought something new.
create table if not exists loads.loads (
    load_id integer not null,
    file_id integer not null,
    loaded_at timestamptz not null,
    is_removed boolean not null,
    -- Of the file's content at the time. NULL for rows that many meters' files gained together.
    digest varchar
);

-- One row per number that was new or changed in a load: first as it was written, then as it is understood.
create table if not exists loads.records (
    load_id integer not null,
    file_id integer not null,
    series varchar not null,
    channel varchar not null,
    is_export boolean,
    issued timestamp,
    issued_offset integer,
    wall timestamp not null,
    utc_offset integer,
    fold integer not null,
    is_start boolean not null,
    seconds integer not null,
    written double not null,
    unit varchar,
    issued_at timestamptz,
    ts timestamptz,
    until timestamptz,
    value double,
    -- A cell of a [[tables]] source, as text. Where it is no number, `written` is 0 and `value` is NULL.
    -- A plan that has left its file has one more record, with no words or value, whose `unit` is 'cancelled'.
    words varchar
);

-- One row per file and meter or station in it.
create table if not exists loads.series (
    file_id integer not null,
    series varchar not null
);

-- One row per line that was set aside when its file was last read.
create table if not exists loads.rejected (
    file varchar not null,
    line bigint not null,
    value varchar,
    reason varchar not null,
    file_id integer not null
);

-- One row: the settings that the raw tables were last brought up to.
create table if not exists loads.applied (
    fingerprint varchar not null
);

-- One row per value ever loaded, corrected and removed ones too, with when and from where.
create view if not exists loads.history as
select
    loads.load_id,
    loads.loaded_at,
    loads.is_removed,
    sources.kind,
    files.path as file,
    records.series,
    records.channel,
    records.issued_at,
    records.ts,
    records.until,
    records.value,
    records.wall as written_time,
    records.written,
    records.unit as written_unit
from loads.records
inner join loads.loads on records.load_id = loads.load_id
inner join loads.files on records.file_id = files.file_id
inner join loads.sources on files.source_id = sources.source_id;
