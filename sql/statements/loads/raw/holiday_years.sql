select holidays, min(year(day)), max(year(day)) from raw.holidays
group by holidays;
