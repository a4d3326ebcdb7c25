"""The work behind the assets: each step runs transforms over staged parts, on all cores."""
