-- JSON, regular expressions and dates.
WITH orders AS MATERIALIZED (
  SELECT jsonb_build_object('id', n, 'state', (ARRAY['new', 'paid', 'sent'])[n % 3 + 1],
    'lines', jsonb_build_array(n % 7, n % 11, jsonb_build_object('note', md5(n::text))))::text AS body
  FROM generate_series(1, 12000) n)
SELECT body::jsonb ->> 'state' AS state, count(*), sum((body::jsonb #>> '{lines,1}')::int),
  count(*) FILTER (WHERE body::jsonb @? '$.lines[*] ? (@ > 8)')
FROM orders GROUP BY 1 ORDER BY 1;

SELECT count(*), sum(length(regexp_replace(word, '([a-f]+)(\d)', '\2-\1', 'g')))
FROM (SELECT md5(n::text) AS word FROM generate_series(1, 6000) n) words
WHERE word ~ '\d{3}[a-c]' AND upper(word) NOT LIKE '%FF%';

SELECT to_char(date_trunc('quarter', moment), 'YYYY "Q"Q') AS quarter, count(*),
  sum(extract(isodow FROM moment AT TIME ZONE 'Europe/Paris')), max(age(moment, '2001-02-03'))
FROM generate_series(timestamptz '2020-01-01', '2022-01-01', '20 minutes') moment
GROUP BY 1 ORDER BY 1;

