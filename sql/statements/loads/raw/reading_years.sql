select year(min(ts)), year(max(until)) from raw.readings;
