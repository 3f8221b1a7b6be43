"""What counts as personal data in a request id, a route or a file name, where most digits are just digits."""

MAYBE_PII_IN_NAME = (
    r"(?i)@|%(?:25)?(?:40|2b)|\+ ?\(?[0-9]|://"
    r"|[0-9]{3}-[0-9]{2}-[0-9]{4}"
    r"|[0-9]{3}(?:\) ?|[ .-])[0-9]{3}[ .-][0-9]{4}"
    r"|[0-9]{4}[ -][0-9]{4,6}[ -][0-9]{4}"
    r"|(?:^|[^a-z0-9])(?:[sr]k[_-]|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|xapp-|hf_|gsk_|xai-|npm_|pypi-|whsec_"
    r"|sg\.|ya29\.|a[ks]ia|aiza|eyj|bearer |basic )"
    r"|private key|(?:key|token|secret|password|passwd|passphrase|pwd) ?[:=]"
)
"""Matches every text that `Scrubber.scrub_name` could change. RE2 accepts it, so DuckDB can sift a log."""
