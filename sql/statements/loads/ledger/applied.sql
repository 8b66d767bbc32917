select fingerprint from loads.applied;
