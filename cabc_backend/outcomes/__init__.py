"""All that differs between kinds of outcome, and the samples and splits that rest on one."""
