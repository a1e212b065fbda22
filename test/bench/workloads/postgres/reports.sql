-- Joins, aggregates, sorts and window functions over pgbench's tables.
SELECT b.bid, t.tid % 4 AS shift, count(*), sum(a.aid % 97), round(avg(a.aid), 2)
FROM pgbench_accounts a JOIN pgbench_branches b USING (bid)
  JOIN pgbench_tellers t ON t.tid = a.aid % 20 + 1
GROUP BY 1, 2 ORDER BY 1, 2;

SELECT aid FROM pgbench_accounts ORDER BY aid * 7919 % 100003, aid OFFSET 150000 LIMIT 5;

SELECT count(*), max(running) FROM (
  SELECT rank() OVER w AS place, sum(aid % 13) OVER w AS running
  FROM pgbench_accounts WHERE aid % 4 = 0
  WINDOW w AS (PARTITION BY aid % 50 ORDER BY aid * 31 % 1009, aid)) ranked
WHERE place % 3 = 0;

SELECT count(DISTINCT a.aid % 5000) FROM pgbench_accounts a
WHERE a.bid = 1 AND EXISTS (SELECT FROM pgbench_accounts o WHERE o.aid % 3 = 0 AND o.aid / 2 = a.aid);

