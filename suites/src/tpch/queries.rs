//! The queries, written as their SQL reads: the joins, then the conditions, and no hints.
//!
//! Tables join in the order of the FROM clause. One that shares no key with those before it waits
//! for one that does.

use shardframe::{DataFrame, Expr, How, Order, Result, col, lit, size, when};

use super::{Join, Query, Tables, on};

macro_rules! queries {
    ($($name:ident)*) => { &[$(Query { name: stringify!($name), plan: $name }),*] };
}

/// In the specification's order.
pub const QUERIES: &[Query] =
    queries![q1 q2 q3 q4 q5 q6 q7 q8 q9 q10 q11 q12 q13 q14 q15 q16 q17 q18 q19 q20 q21 q22];

fn net_price() -> Expr {
    col("l_extendedprice") * (lit(1) - col("l_discount"))
}

fn is(column: &str, text: &str) -> Expr {
    col(column).eq(lit(text))
}

/// From the first day up to the second, which is left out.
fn during(column: &str, start: &str, end: &str) -> Expr {
    col(column).ge(lit(start)) & col(column).lt(lit(end))
}

fn q1(tables: Tables) -> Result<DataFrame> {
    let keys = ["l_returnflag", "l_linestatus"];
    let shipped = tables.read("lineitem")?.filter(col("l_shipdate").le(lit("1998-09-02")))?;
    let summary = shipped.group_by(keys)?.agg([
        col("l_quantity").sum().alias("sum_qty"),
        col("l_extendedprice").sum().alias("sum_base_price"),
        net_price().sum().alias("sum_disc_price"),
        (net_price() * (lit(1) + col("l_tax"))).sum().alias("sum_charge"),
        col("l_quantity").mean().alias("avg_qty"),
        col("l_extendedprice").mean().alias("avg_price"),
        col("l_discount").mean().alias("avg_disc"),
        size().alias("count_order"),
    ])?;
    summary.sort_values(keys)
}

fn q2(tables: Tables) -> Result<DataFrame> {
    let offers = (tables.read("part")?)
        .inner(tables.read("partsupp")?, &[("p_partkey", "ps_partkey")])?
        .inner(tables.read("supplier")?, &[("ps_suppkey", "s_suppkey")])?
        .inner(tables.read("nation")?, &[("s_nationkey", "n_nationkey")])?
        .inner(tables.read("region")?, &[("n_regionkey", "r_regionkey")])?
        .filter(col("p_size").eq(15) & col("p_type").ends_with("BRASS") & is("r_name", "EUROPE"))?;
    let lowest = offers.group_by(["p_partkey"])?.transform(col("ps_supplycost").min());
    let shown = [
        "s_acctbal",
        "s_name",
        "n_name",
        "p_partkey",
        "p_mfgr",
        "s_address",
        "s_phone",
        "s_comment",
    ];
    let order =
        [Order::descending("s_acctbal"), "n_name".into(), "s_name".into(), "p_partkey".into()];
    let cheapest = offers.filter(col("ps_supplycost").eq(lowest))?.select(shown)?;
    Ok(cheapest.sort_values(order)?.limit(100))
}

fn q3(tables: Tables) -> Result<DataFrame> {
    let day = || lit("1995-03-15");
    let is_unshipped = col("o_orderdate").lt(day()) & col("l_shipdate").gt(day());
    (tables.read("customer")?)
        .inner(tables.read("orders")?, &[("c_custkey", "o_custkey")])?
        .inner(tables.read("lineitem")?, &[("o_orderkey", "l_orderkey")])?
        .filter(is("c_mktsegment", "BUILDING") & is_unshipped)?
        .group_by(["l_orderkey", "o_orderdate", "o_shippriority"])?
        .agg([net_price().sum().alias("revenue")])?
        .select(["l_orderkey", "revenue", "o_orderdate", "o_shippriority"])?
        .top_k(10, [Order::descending("revenue"), Order::ascending("o_orderdate")])
}

fn q4(tables: Tables) -> Result<DataFrame> {
    let late = tables.read("lineitem")?.filter(col("l_commitdate").lt("l_receiptdate"))?;
    (tables.read("orders")?)
        .merge_with(&late, &on(&[("o_orderkey", "l_orderkey")], How::Semi))?
        .filter(during("o_orderdate", "1993-07-01", "1993-10-01"))?
        .group_by(["o_orderpriority"])?
        .agg([size().alias("order_count")])?
        .sort_values(["o_orderpriority"])
}

fn q5(tables: Tables) -> Result<DataFrame> {
    let local = [("l_suppkey", "s_suppkey"), ("c_nationkey", "s_nationkey")];
    (tables.read("customer")?)
        .inner(tables.read("orders")?, &[("c_custkey", "o_custkey")])?
        .inner(tables.read("lineitem")?, &[("o_orderkey", "l_orderkey")])?
        .inner(tables.read("supplier")?, &local)?
        .inner(tables.read("nation")?, &[("s_nationkey", "n_nationkey")])?
        .inner(tables.read("region")?, &[("n_regionkey", "r_regionkey")])?
        .filter(is("r_name", "ASIA") & during("o_orderdate", "1994-01-01", "1995-01-01"))?
        .group_by(["n_name"])?
        .agg([net_price().sum().alias("revenue")])?
        .sort_values([Order::descending("revenue")])
}

fn q6(tables: Tables) -> Result<DataFrame> {
    (tables.read("lineitem")?)
        .filter(during("l_shipdate", "1994-01-01", "1995-01-01"))?
        .filter(col("l_discount").between(0.05, 0.07) & col("l_quantity").lt(24))?
        .agg([(col("l_extendedprice") * col("l_discount")).sum().alias("revenue")])
}

fn q7(tables: Tables) -> Result<DataFrame> {
    let keys = ["supp_nation", "cust_nation", "l_year"];
    let route = |from, to| is("n_name", from) & is("n_name_right", to);
    (tables.read("supplier")?)
        .inner(tables.read("lineitem")?, &[("s_suppkey", "l_suppkey")])?
        .inner(tables.read("orders")?, &[("l_orderkey", "o_orderkey")])?
        .inner(tables.read("customer")?, &[("o_custkey", "c_custkey")])?
        .inner(tables.read("nation")?, &[("s_nationkey", "n_nationkey")])?
        .inner(tables.read("nation")?, &[("c_nationkey", "n_nationkey")])?
        .filter(route("FRANCE", "GERMANY") | route("GERMANY", "FRANCE"))?
        .filter(col("l_shipdate").between(lit("1995-01-01"), lit("1996-12-31")))?
        .rename([("n_name", "supp_nation"), ("n_name_right", "cust_nation")])?
        .assign("l_year", col("l_shipdate").year())?
        .group_by(keys)?
        .agg([net_price().sum().alias("revenue")])?
        .sort_values(keys)
}

fn q8(tables: Tables) -> Result<DataFrame> {
    let brazilian = when(is("n_name_right", "BRAZIL")).then(net_price()).otherwise(0);
    (tables.read("part")?)
        .inner(tables.read("lineitem")?, &[("p_partkey", "l_partkey")])?
        .inner(tables.read("supplier")?, &[("l_suppkey", "s_suppkey")])?
        .inner(tables.read("orders")?, &[("l_orderkey", "o_orderkey")])?
        .inner(tables.read("customer")?, &[("o_custkey", "c_custkey")])?
        .inner(tables.read("nation")?, &[("c_nationkey", "n_nationkey")])?
        .inner(tables.read("nation")?, &[("s_nationkey", "n_nationkey")])?
        .inner(tables.read("region")?, &[("n_regionkey", "r_regionkey")])?
        .filter(is("r_name", "AMERICA") & is("p_type", "ECONOMY ANODIZED STEEL"))?
        .filter(col("o_orderdate").between(lit("1995-01-01"), lit("1996-12-31")))?
        .assign("o_year", col("o_orderdate").year())?
        .group_by(["o_year"])?
        .agg([(brazilian.sum() / net_price().sum()).alias("mkt_share")])?
        .sort_values(["o_year"])
}

fn q9(tables: Tables) -> Result<DataFrame> {
    let offer = [("l_partkey", "ps_partkey"), ("l_suppkey", "ps_suppkey")];
    let profit = net_price() - col("ps_supplycost") * col("l_quantity");
    (tables.read("part")?)
        .inner(tables.read("lineitem")?, &[("p_partkey", "l_partkey")])?
        .inner(tables.read("supplier")?, &[("l_suppkey", "s_suppkey")])?
        .inner(tables.read("partsupp")?, &offer)?
        .inner(tables.read("orders")?, &[("l_orderkey", "o_orderkey")])?
        .inner(tables.read("nation")?, &[("s_nationkey", "n_nationkey")])?
        .filter(col("p_name").contains("green"))?
        .rename([("n_name", "nation")])?
        .assign("o_year", col("o_orderdate").year())?
        .group_by(["nation", "o_year"])?
        .agg([profit.sum().alias("sum_profit")])?
        .sort_values(["nation".into(), Order::descending("o_year")])
}

fn q10(tables: Tables) -> Result<DataFrame> {
    let keys = ["c_custkey", "c_name", "c_acctbal", "n_name", "c_address", "c_phone", "c_comment"];
    (tables.read("customer")?)
        .inner(tables.read("orders")?, &[("c_custkey", "o_custkey")])?
        .inner(tables.read("lineitem")?, &[("o_orderkey", "l_orderkey")])?
        .inner(tables.read("nation")?, &[("c_nationkey", "n_nationkey")])?
        .filter(during("o_orderdate", "1993-10-01", "1994-01-01") & is("l_returnflag", "R"))?
        .group_by(keys)?
        .agg([net_price().sum().alias("revenue")])?
        .select([&keys[..2], &["revenue"], &keys[2..]].concat())?
        .top_k(20, ["revenue"])
}

fn q11(tables: Tables) -> Result<DataFrame> {
    let stock = (tables.read("partsupp")?)
        .inner(tables.read("supplier")?, &[("ps_suppkey", "s_suppkey")])?
        .inner(tables.read("nation")?, &[("s_nationkey", "n_nationkey")])?
        .filter(is("n_name", "GERMANY"))?
        .group_by(["ps_partkey"])?
        .agg([(col("ps_supplycost") * col("ps_availqty")).sum().alias("value")])?;
    let least = stock.column("value").sum() * 0.0001;
    stock.filter(col("value").gt(least))?.sort_values([Order::descending("value")])
}

fn q12(tables: Tables) -> Result<DataFrame> {
    let is_high = col("o_orderpriority").is_in(["1-URGENT", "2-HIGH"]);
    let count = |condition: Expr| when(condition).then(1).otherwise(0).sum();
    (tables.read("orders")?)
        .inner(tables.read("lineitem")?, &[("o_orderkey", "l_orderkey")])?
        .filter(col("l_shipmode").is_in(["MAIL", "SHIP"]))?
        .filter(col("l_commitdate").lt("l_receiptdate") & col("l_shipdate").lt("l_commitdate"))?
        .filter(during("l_receiptdate", "1994-01-01", "1995-01-01"))?
        .group_by(["l_shipmode"])?
        .agg([
            count(is_high.clone()).alias("high_line_count"),
            count(!is_high).alias("low_line_count"),
        ])?
        .sort_values(["l_shipmode"])
}

fn q13(tables: Tables) -> Result<DataFrame> {
    let is_ordinary = !col("o_comment").matches("special.*requests");
    let ordinary = on(&[("c_custkey", "o_custkey")], How::Left).condition(is_ordinary);
    (tables.read("customer")?)
        .merge_with(&tables.read("orders")?, &ordinary)?
        .group_by(["c_custkey"])?
        .agg([col("o_orderkey").count().alias("c_count")])?
        .group_by(["c_count"])?
        .agg([size().alias("custdist")])?
        .sort_values(["custdist", "c_count"].map(Order::descending))
}

fn q14(tables: Tables) -> Result<DataFrame> {
    let promoted = when(col("p_type").starts_with("PROMO")).then(net_price()).otherwise(0);
    (tables.read("lineitem")?)
        .inner(tables.read("part")?, &[("l_partkey", "p_partkey")])?
        .filter(during("l_shipdate", "1995-09-01", "1995-10-01"))?
        .agg([(promoted.sum() * 100 / net_price().sum()).alias("promo_revenue")])
}

fn q15(tables: Tables) -> Result<DataFrame> {
    let revenue = (tables.read("lineitem")?)
        .filter(during("l_shipdate", "1996-01-01", "1996-04-01"))?
        .group_by(["l_suppkey"])?
        .agg([net_price().sum().alias("total_revenue")])?;
    let most = revenue.column("total_revenue").max();
    (tables.read("supplier")?)
        .inner(revenue, &[("s_suppkey", "l_suppkey")])?
        .filter(col("total_revenue").eq(most))?
        .select(["s_suppkey", "s_name", "s_address", "s_phone", "total_revenue"])?
        .sort_values(["s_suppkey"])
}

fn q16(tables: Tables) -> Result<DataFrame> {
    let keys = ["p_brand", "p_type", "p_size"];
    let faulted =
        tables.read("supplier")?.filter(col("s_comment").matches("Customer.*Complaints"))?;
    (tables.read("partsupp")?)
        .inner(tables.read("part")?, &[("ps_partkey", "p_partkey")])?
        .filter(!is("p_brand", "Brand#45") & !col("p_type").starts_with("MEDIUM POLISHED"))?
        .filter(col("p_size").is_in([49, 14, 23, 45, 19, 3, 36, 9]))?
        .merge_with(&faulted, &on(&[("ps_suppkey", "s_suppkey")], How::Anti))?
        .group_by(keys)?
        .agg([col("ps_suppkey").nunique().alias("supplier_cnt")])?
        .sort_values([Order::descending("supplier_cnt")].into_iter().chain(keys.map(Order::from)))
}

fn q17(tables: Tables) -> Result<DataFrame> {
    let sold = (tables.read("lineitem")?)
        .inner(tables.read("part")?, &[("l_partkey", "p_partkey")])?
        .filter(is("p_brand", "Brand#23") & is("p_container", "MED BOX"))?;
    let small = sold.group_by(["p_partkey"])?.transform(col("l_quantity").mean() * 0.2);
    let yearly = col("l_extendedprice").sum() / 7;
    sold.filter(col("l_quantity").lt(small))?.agg([yearly.alias("avg_yearly")])
}

fn q18(tables: Tables) -> Result<DataFrame> {
    let large = (tables.read("lineitem")?)
        .group_by(["l_orderkey"])?
        .agg([col("l_quantity").sum()])?
        .filter(col("l_quantity").gt(300))?;
    (tables.read("customer")?)
        .inner(tables.read("orders")?, &[("c_custkey", "o_custkey")])?
        .inner(tables.read("lineitem")?, &[("o_orderkey", "l_orderkey")])?
        .merge_with(&large, &on(&[("o_orderkey", "l_orderkey")], How::Semi))?
        .group_by(["c_name", "c_custkey", "o_orderkey", "o_orderdate", "o_totalprice"])?
        .agg([col("l_quantity").sum().alias("quantity")])?
        .top_k(100, [Order::descending("o_totalprice"), Order::ascending("o_orderdate")])
}

fn q19(tables: Tables) -> Result<DataFrame> {
    let kind = |brand, containers: [&str; 4], least: i32, largest: i32| {
        is("p_brand", brand)
            & col("p_container").is_in(containers)
            & col("l_quantity").between(least, least + 10)
            & col("p_size").between(1, largest)
            & col("l_shipmode").is_in(["AIR", "AIR REG"])
            & is("l_shipinstruct", "DELIVER IN PERSON")
    };
    let small = kind("Brand#12", ["SM CASE", "SM BOX", "SM PACK", "SM PKG"], 1, 5);
    let medium = kind("Brand#23", ["MED BAG", "MED BOX", "MED PKG", "MED PACK"], 10, 10);
    let large = kind("Brand#34", ["LG CASE", "LG BOX", "LG PACK", "LG PKG"], 20, 15);
    (tables.read("lineitem")?)
        .inner(tables.read("part")?, &[("l_partkey", "p_partkey")])?
        .filter(small | medium | large)?
        .agg([net_price().sum().alias("revenue")])
}

fn q20(tables: Tables) -> Result<DataFrame> {
    let forest = tables.read("part")?.filter(col("p_name").starts_with("forest"))?;
    let shipped = (tables.read("lineitem")?)
        .filter(during("l_shipdate", "1994-01-01", "1995-01-01"))?
        .group_by(["l_partkey", "l_suppkey"])?
        .agg([(col("l_quantity").sum() * 0.5).alias("half")])?;
    let excess = (tables.read("partsupp")?)
        .merge_with(&forest, &on(&[("ps_partkey", "p_partkey")], How::Semi))?
        .inner(shipped, &[("ps_partkey", "l_partkey"), ("ps_suppkey", "l_suppkey")])?
        .filter(col("ps_availqty").gt("half"))?;
    (tables.read("supplier")?)
        .inner(tables.read("nation")?, &[("s_nationkey", "n_nationkey")])?
        .filter(is("n_name", "CANADA"))?
        .merge_with(&excess, &on(&[("s_suppkey", "ps_suppkey")], How::Semi))?
        .select(["s_name", "s_address"])?
        .sort_values(["s_name"])
}

fn q21(tables: Tables) -> Result<DataFrame> {
    let is_late = || col("l_receiptdate").gt("l_commitdate");
    let of_another_supplier = |how| {
        on(&[("l_orderkey", "l_orderkey")], how).condition(col("l_suppkey").ne("l_suppkey_right"))
    };
    (tables.read("supplier")?)
        .inner(tables.read("lineitem")?, &[("s_suppkey", "l_suppkey")])?
        .inner(tables.read("orders")?, &[("l_orderkey", "o_orderkey")])?
        .inner(tables.read("nation")?, &[("s_nationkey", "n_nationkey")])?
        .filter(is("o_orderstatus", "F") & is_late() & is("n_name", "SAUDI ARABIA"))?
        .merge_with(&tables.read("lineitem")?, &of_another_supplier(How::Semi))?
        .merge_with(&tables.read("lineitem")?.filter(is_late())?, &of_another_supplier(How::Anti))?
        .group_by(["s_name"])?
        .agg([size().alias("numwait")])?
        .top_k(100, [Order::descending("numwait"), Order::ascending("s_name")])
}

fn q22(tables: Tables) -> Result<DataFrame> {
    let customers = (tables.read("customer")?)
        .assign("cntrycode", col("c_phone").str_slice(0, 2))?
        .filter(col("cntrycode").is_in(["13", "31", "23", "29", "30", "18", "17"]))?;
    let usual = customers.filter(col("c_acctbal").gt(0))?.column("c_acctbal").mean();
    (customers.filter(col("c_acctbal").gt(usual))?)
        .merge_with(&tables.read("orders")?, &on(&[("c_custkey", "o_custkey")], How::Anti))?
        .group_by(["cntrycode"])?
        .agg([size().alias("numcust"), col("c_acctbal").sum().alias("totacctbal")])?
        .sort_values(["cntrycode"])
}
