"""`regress accept`: a candidate's behaviour taken as expected."""
