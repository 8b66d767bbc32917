-- The facts that models read through source(). Saved models keep SQL written against
-- these columns, so a column here is never renamed, retyped or removed.
-- Each [[tables]] entry of the project file is one more table here, under its own name.
create schema if not exists raw;

-- One row per meter. Its weather is that of `station`, or of every station where that is NULL.
create table if not exists raw.meters (
    meter_id varchar not null,
    timezone varchar not null,
    holidays varchar,
    delay_seconds bigint not null,
    station varchar,
    peak_limit_kw double,
    -- The unit, zone and stamp that the readings were read with. A change outdates trained models.
    read_as varchar not null,
    -- electricity, gas, heat or cooling.
    commodity varchar default 'electricity',
    -- The local time at which each day's readings arrive, on the day after. NULL where they arrive as they are taken.
    arrives_at time
);

-- One row per meter and measured span [ts, until), as last corrected. Spans of a meter never overlap.
create table if not exists raw.readings (
    meter_id varchar not null,
    ts timestamptz not null,
    until timestamptz not null,
    kwh double not null
);

-- One row per station, variable, span and issue. `issued_at` is NULL for an observation.
create table if not exists raw.weather (
    station varchar not null,
    variable varchar not null,
    ts timestamptz not null,
    until timestamptz not null,
    issued_at timestamptz,
    known_at timestamptz not null,
    value double not null,
    is_stand_in boolean not null
);

-- One row per local day that a calendar file speaks for, and meter (NULL for every meter).
create table if not exists raw.calendar (
    meter_id varchar,
    day date not null,
    is_closed boolean not null
);

-- One row per span, number known ahead (such as planned occupancy) and meter (NULL for every meter).
create table if not exists raw.plans (
    meter_id varchar,
    name varchar not null,
    ts timestamptz not null,
    until timestamptz not null,
    value double not null
);

-- One row per local day inside a named period, such as term, and meter (NULL for every meter).
create table if not exists raw.periods (
    meter_id varchar,
    name varchar not null,
    day date not null
);

-- One row per public holiday and holiday code in use.
create table if not exists raw.holidays (
    holidays varchar not null,
    day date not null,
    name varchar not null
);

-- One row per holiday code in use and day on which its weekend is not Saturday and Sunday.
create table if not exists raw.weekend_exceptions (
    holidays varchar not null,
    day date not null,
    is_weekend boolean not null
);

-- One row per group and meter in it.
create table if not exists raw.groups (
    group_id varchar not null,
    meter_id varchar not null,
    -- The group's limit, the same on each of its rows.
    peak_limit_kw double
);
