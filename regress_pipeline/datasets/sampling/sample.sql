-- Two random numbers for each turn. Neither depends on the secret key, the time or a turn's place:
-- `content` is 0 unless an id alone does not tell turns apart.
select (number >> 66)::bigint as rank, (number & 4611686018427387903::uhugeint)::bigint as lot
from (select md5_number(concat($seed, '/', id, '/', content)) as number from identities)
