-- db-group-1
SELECT id1, sum(v1) AS v1 FROM facts GROUP BY id1;

-- db-group-2
SELECT id1, id2, sum(v1) AS v1 FROM facts GROUP BY id1, id2;

-- db-group-3
SELECT id3, sum(v1) AS v1, avg(v3) AS v3 FROM facts GROUP BY id3;

-- db-group-4
SELECT id4, avg(v1) AS v1, avg(v2) AS v2, avg(v3) AS v3 FROM facts GROUP BY id4;

-- db-group-5
SELECT id6, sum(v1) AS v1, sum(v2) AS v2, sum(v3) AS v3 FROM facts GROUP BY id6;

-- db-group-6
SELECT id4, id5, median(v3) AS median_v3, stddev(v3) AS std_v3 FROM facts GROUP BY id4, id5;

-- db-group-7
SELECT id3, max(v1) - min(v2) AS range_v1_v2 FROM facts GROUP BY id3;

-- db-group-8
SELECT id6, v3 AS largest_v3
FROM (SELECT id6, v3, row_number() OVER (PARTITION BY id6 ORDER BY v3 DESC) AS place FROM facts)
WHERE place <= 2;

-- db-group-9
SELECT id2, id4, pow(corr(v1, v2), 2) AS r2 FROM facts GROUP BY id2, id4;

-- db-group-10
SELECT id1, id2, id3, id4, id5, id6, sum(v3) AS v3, count(*) AS count
FROM facts GROUP BY id1, id2, id3, id4, id5, id6;

-- db-join-1
SELECT l.*, r.id4 AS id4_right, v2 FROM `left` l JOIN small r ON l.id1 = r.id1;

-- db-join-2
SELECT l.*, r.id1 AS id1_right, r.id4 AS id4_right, r.id5 AS id5_right, v2
FROM `left` l JOIN medium r ON l.id2 = r.id2;

-- db-join-3
SELECT l.*, r.id1 AS id1_right, r.id4 AS id4_right, r.id5 AS id5_right, v2
FROM `left` l LEFT JOIN medium r ON l.id2 = r.id2;

-- db-join-4
SELECT l.*, r.id1 AS id1_right, r.id2 AS id2_right, r.id4 AS id4_right, v2
FROM `left` l JOIN medium r ON l.id5 = r.id5;

-- db-join-5
SELECT l.*, r.id1 AS id1_right, r.id2 AS id2_right, r.id4 AS id4_right, r.id5 AS id5_right,
    r.id6 AS id6_right, v2
FROM `left` l JOIN large r ON l.id3 = r.id3;
