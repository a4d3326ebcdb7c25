"""One Pandera schema for each table: its types, rules, other names and descriptions."""
