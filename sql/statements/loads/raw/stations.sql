select distinct station from raw.weather;
