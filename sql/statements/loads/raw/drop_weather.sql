delete from raw.weather
using windows
where weather.station = windows.series and weather.ts >= windows.opens and weather.ts < windows.closes;
