select min(ts)::date from raw.readings;
