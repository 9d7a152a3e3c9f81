SET 'table.exec.state.ttl' = '7 d';

CREATE TABLE orders (
    shop INT,
    cents BIGINT,
    tip BIGINT
) WITH (
    'connector' = 'datagen',
    'rows-per-second' = '5',
    'fields.shop.min' = '1',
    'fields.shop.max' = '10',
    'fields.cents.min' = '1',
    'fields.cents.max' = '50000',
    'fields.tip.min' = '0',
    'fields.tip.max' = '500'
);

CREATE TABLE revenue (shop INT, cents BIGINT) WITH ('connector' = 'print');
CREATE TABLE large_orders (shop INT, cents BIGINT) WITH ('connector' = 'print');

-- Another WHERE keeps the sums. SUM(cents + tip) is refused: the sums so far lack the tips.
INSERT INTO revenue
SELECT shop, SUM(cents)
FROM orders
WHERE cents >= 100
GROUP BY shop;

-- Both statements are one job, which reads the orders once.
INSERT INTO large_orders
SELECT shop, cents
FROM orders
WHERE cents > 40000;
