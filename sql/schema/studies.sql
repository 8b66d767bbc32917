-- What `tune`, `explore` and `significance` write. No model reads these, so they go by their plain names.

-- One row per search and trial. Trial 0 has the settings that were in force.
create table if not exists main.tune_trials (
    started_at timestamptz not null,
    recipe varchar not null,
    model varchar not null,
    -- The search saw nothing from here on.
    seen_until timestamptz not null,
    trial integer not null,
    settings varchar not null,
    -- MAE as a percentage of the mean load, averaged over meters and folds. NULL if the trial failed.
    error double,
    fold_errors double[],
    seconds double not null,
    failure varchar
);

-- One row per meter (variable 'kwh'), and per weather station and variable.
create table if not exists main.explore_coverage (
    name varchar not null,
    variable varchar not null,
    first_ts timestamptz not null,
    until timestamptz not null,
    coverage double not null,
    longest_gap_hours double not null,
    overlaps_load boolean not null
);

-- One row for each of the five longest gaps in each of those.
create table if not exists main.explore_gaps (
    name varchar not null,
    variable varchar not null,
    ts timestamptz not null,
    until timestamptz not null,
    hours double not null
);

-- One row per meter and stretch of weeks at one level. The suggested train_from is the start of a stretch.
create table if not exists main.explore_levels (
    meter_id varchar not null,
    first_day date not null,
    last_day date not null,
    level_kwh double not null,
    is_unrepresentative boolean not null,
    is_suggested_start boolean not null
);

-- One row per meter and lag in steps. The suggested number of lags is the lag so marked.
create table if not exists main.explore_autocorrelation (
    meter_id varchar not null,
    lag integer not null,
    acf double not null,
    pacf double not null,
    is_suggested boolean not null
);

-- One row per meter and interval. The four parts add up to kwh.
create table if not exists main.explore_decomposition (
    meter_id varchar not null,
    ts timestamptz not null,
    kwh float,
    trend float,
    daily float,
    weekly float,
    remainder float
);

-- One row per meter and feature: how it goes with the load at the last step.
create table if not exists main.explore_features (
    meter_id varchar not null,
    feature varchar not null,
    pearson double,
    spearman double,
    importance double not null
);

-- One row per meter: a repeated-measures ANOVA of the models' errors, with origins as its subjects.
create table if not exists main.significance_anova (
    run_id varchar not null,
    meter_id varchar not null,
    measure varchar not null,
    models varchar[] not null,
    origins integer not null,
    f double,
    model_df integer not null,
    error_df integer not null,
    p double
);

-- One row per meter and pair of those models. Both p-values have Bonferroni's correction.
create table if not exists main.significance_pairs (
    run_id varchar not null,
    meter_id varchar not null,
    measure varchar not null,
    model varchar not null,
    other varchar not null,
    difference double not null,
    paired_t double,
    paired_p double,
    diebold_mariano double,
    diebold_mariano_p double
);
