"""What narrows the hits beside a user's filter: dates, places, companions and copies."""
