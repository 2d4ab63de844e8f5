//! Situations in which other sync tools have lost or doubled rows, and each vendor's own traps.

use super::*;

#[test]
fn a_salesforce_row_that_appears_behind_the_mark_arrives_once() {
    let rig = Rig::new("salesforce");
    rig.act(json!([{"put": {"n": 30}}]));
    rig.sync();
    rig.act(json!([{"put": {"n": 31, "age": MINUTE}}, {"advance": {"by": HOUR}}]));
    rig.converges();
}

#[test]
fn more_salesforce_rows_in_one_second_than_a_batch_holds_all_arrive() {
    let rig = Rig::new("salesforce");
    rig.sync();
    rig.act(json!([{"set": {"pageCap": 2000}}, {"put": {"n": 100, "count": 4500}}]));
    rig.converges();
}

#[test]
fn a_salesforce_row_untouched_for_three_years_is_in_the_first_pass() {
    let rig = Rig::new("salesforce");
    rig.sync();
    assert_eq!(
        rig.select("name, sales_region", "WHERE system_modstamp < '2024-01-01'"),
        json!([["v0-1", "North"]])
    );
}

#[test]
fn a_wide_salesforce_object_whose_query_times_out_arrives_whole() {
    let rig = Rig::new("salesforce");
    rig.switch(json!({"wide": 600, "slow": true}));
    rig.converges();
    assert_eq!(
        rig.select("sum(wide_0), sum(wide_599)", "")[0],
        rig.tarn.rows("SELECT sum(range), sum(range) FROM range(25)")[0]
    );
}

#[test]
fn over_10_000_hubspot_contacts_with_one_stamp_all_arrive() {
    let rig = Rig::new("hubspot");
    rig.sync();
    rig.act(json!([{"set": {"pageCap": 200}}, {"put": {"n": 100, "count": 10_300}}]));
    rig.converges();
}

#[test]
fn a_merged_hubspot_contact_goes() {
    let rig = Rig::new("hubspot");
    rig.sync();
    rig.act(json!([{"put": {"n": 1, "more": {"hs_merged_object_ids": "2;3;4"}}}]));
    assert_has(&rig.sync(), "1 updated, 2 deleted");
    assert_eq!(
        rig.select("id, amount", "WHERE id < 6 ORDER BY 1"),
        json!([[1, null], [2, "12.50"], [5, null]])
    );
}

#[test]
fn a_jira_issue_changed_an_hour_after_the_mark_arrives_at_utc_minus_8() {
    let rig = Rig::new("jira");
    rig.act(json!([{"put": {"n": 30}}]));
    rig.sync();
    assert_eq!(rig.state()["mark"], "2027-01-02T15:00:00.000Z");
    rig.act(json!([{"advance": {"by": HOUR}}, {"put": {"n": 2}}]));
    rig.converges();
}

#[test]
fn jira_s_fields_are_readable_and_a_truncated_result_is_refused() {
    let rig = Rig::new("jira");
    rig.switch(json!({"scoped": true}));
    rig.connect(&json!({"scoped_token": "true"})).unwrap();
    rig.sync();
    assert_eq!(
        rig.select(
            "key, status_name, status_custom, story_points, assignee_display_name, description, labels[2]",
            "WHERE id = 10003"
        ),
        json!([["ENG-3", "To Do", "own", 3, "Ann", "First.\nSecond.", "l1"]])
    );
    rig.fault_at(1, "cut");
    assert_has(&rig.try_sync(&[]).unwrap_err(), "The result was truncated");
}

#[test]
fn year_old_freshdesk_tickets_on_over_300_pages_are_in_the_first_pass() {
    let rig = Rig::new("freshdesk");
    rig.act(json!([{"put": {"n": 100, "count": 2200, "age": 400 * DAY, "step": MINUTE}}]));
    rig.converges();
}

#[test]
fn lists_with_page_numbers_lose_nothing_to_an_edit_or_a_deletion_between_pages() {
    for (kind, stream, action) in [
        ("freshdesk", "contacts", "remove"),
        ("github", "issue_comments:api", "remove"),
        ("github", "pull_requests:api", "put"),
    ] {
        let mut rig = Rig::new(kind);
        rig.stream = stream.into();
        rig.act(json!([{"plant": {"page": 2, "action": {action: {"n": 2}}}}]));
        rig.sync();
        rig.sync();
        let stored = rig.stored();
        assert!(
            rig.act(json!([]))["values"]
                .as_array()
                .unwrap()
                .iter()
                .all(|value| stored.contains(&value.to_string())),
            "{stream}"
        );
    }
}

#[test]
fn a_zendesk_update_that_leaves_updated_at_alone_arrives() {
    let rig = Rig::new("zendesk");
    rig.sync();
    rig.act(json!([{"put": {"n": 0, "quiet": true}}]));
    rig.converges();
}

#[test]
fn a_zendesk_ticket_that_ends_one_page_and_opens_the_next_is_one_row() {
    let rig = Rig::new("zendesk");
    rig.sync();
    assert_eq!(rig.select("count(*), count(DISTINCT id), min(support_tier)", ""), json!([[25, 25, "gold"]]));
}

#[test]
fn a_change_of_zendesk_s_route_merges_and_says_what_is_missing() {
    let rig = Rig::new("zendesk");
    rig.switch(json!({"closed": true}));
    rig.sync();
    assert_eq!(rig.state()["rows"], 24);
    assert_has(&rig.notices(), "History is missing");
    for closed in [false, true, false] {
        rig.switch(json!({"closed": closed}));
        rig.act(json!([{"advance": {"by": HOUR}}, {"put": {"n": 4}}]));
        rig.converges();
        assert_eq!(rig.state()["result"]["warnings"].to_string().contains("plain list"), closed);
    }
}

#[test]
fn a_draft_stripe_invoice_shows_as_finalised_with_all_its_lines() {
    let mut rig = Rig::new("stripe");
    rig.stream = "invoices".into();
    for status in ["draft", "open"] {
        rig.act(json!([{"put": {"n": 0, "more": {"status": status}}}]));
        rig.sync();
        assert_eq!(
            rig.select("status, lines[2] ->> 'id', year(created)", "WHERE id = 'ob_0'"),
            json!([[status, "il_2", 2023]])
        );
    }
}

#[test]
fn a_gap_in_stripe_s_events_is_partial_once_and_older_events_stay() {
    let mut rig = Rig::new("stripe");
    rig.stream = "events".into();
    rig.sync();
    for _ in 0..2 {
        rig.act(json!([{"advance": {"by": 20 * DAY}}]));
        assert_has(&rig.sync(), "no change");
    }
    rig.act(json!([{"advance": {"by": 40 * DAY}}, {"put": {"n": 30}}]));
    assert_has(&rig.try_sync(&[]).unwrap_err(), "40 days ago");
    assert_eq!(
        (rig.state()["rows"].take(), rig.state()["result"]["status"].take()),
        (json!(25), json!("partial"))
    );
    rig.sync();
}

#[test]
fn a_ga4_day_that_grows_after_a_sync_is_replaced() {
    let mut rig = Rig::new("ga4");
    rig.stream = "daily".into();
    let today = "WHERE date = '2027-01-02'";
    rig.sync();
    assert_eq!(rig.select("active_users", today), json!([[3]]));
    rig.act(json!([{"advance": {"by": 6 * HOUR}}, {"put": {"n": 30, "more": {"views": 40, "rare": true}}}, {"advance": {"by": DAY}}]));
    rig.switch(json!({"subjectToThresholding": true}));
    rig.sync();
    assert_eq!(rig.select("active_users", today), json!([[43]]));
    assert_has(&rig.state().to_string(), "withheld rows");
}

#[test]
fn a_429_between_the_blocks_of_a_worksheet_loses_and_doubles_nothing() {
    let rig = Rig::new("google_sheets");
    rig.fault_at(2, "throttle");
    rig.converges();
    assert_eq!(rig.select("*", "WHERE item = 'v1-2'"), json!([["v1-2", "2027-01-02", null, "again", 46389]]));
    // Rows that move up between two blocks.
    rig.act(json!([{"plant": {"page": 2, "action": {"remove": {"n": 1, "count": 2}}}}]));
    rig.converges();
}

#[test]
fn an_emptied_worksheet_succeeds_with_a_notice_and_can_be_restored() {
    let rig = Rig::new("google_sheets");
    rig.sync();
    rig.act(json!([{"remove": {"n": 0, "count": 25}}]));
    rig.converges();
    let notice = rig.tarn.json(&["notices"])[0].take();
    assert_eq!(
        (&notice["title"], &notice["restore_version"]),
        (&json!("app.anns_plan has shrunk from 25 rows to 0"), &json!(1))
    );
    rig.tarn.run(&["table", "restore", "app.anns_plan", "1"]);
    assert_eq!(rig.stored().len(), 25);
}

#[test]
fn shopify_s_limits_on_paging_and_on_old_orders_lose_nothing_unsaid() {
    let rig = Rig::new("shopify");
    rig.act(json!([{"set": {"pageCap": 4000, "switches": {"size": 4000}}}, {"put": {"n": 100, "count": 28_500, "age": DAY, "step": 1000}}]));
    rig.sync();
    assert_eq!(rig.select("count(*), sum(total_price)", ""), json!([[28_525, "567647.50"]]));
    rig.switch(json!({"recent": true}));
    rig.sync();
    assert_has(&rig.notices(), "last 60 days");
}

#[test]
fn an_intercom_contact_changed_later_on_the_day_of_the_mark_arrives() {
    let mut rig = Rig::new("intercom");
    rig.stream = "contacts".into();
    rig.act(json!([{"put": {"n": 30}}]));
    rig.sync();
    rig.act(json!([{"advance": {"by": HOUR}}, {"put": {"n": 2}}]));
    rig.converges();
}

#[test]
fn an_old_asana_task_that_joins_the_project_arrives() {
    let rig = Rig::new("asana");
    rig.sync();
    rig.act(json!([{"put": {"n": 0, "quiet": true}}]));
    rig.converges();
    assert_eq!(rig.select("DISTINCT effort", ""), json!([["1.25"]]));
}

#[test]
fn notion_s_cells_are_plain_and_its_cap_is_never_the_end() {
    let mut rig = Rig::new("notion");
    rig.sync();
    assert_eq!(rig.select("stage, score, len(blocks)", "WHERE id = 'page-1'"), json!([["Next", "1.5", 30]]));
    rig.switch(json!({"title": "Renamed"}));
    rig.act(json!([{"put": {"n": 100, "count": 30}}]));
    rig.stream = "Renamed".into();
    assert_has(&rig.try_sync(&[]).unwrap_err(), "created in one minute");
    assert_eq!(rig.state()["dataset"], "app.road_map");
}

#[test]
fn airtable_s_missing_cells_are_false_or_null() {
    let rig = Rig::new("airtable");
    rig.sync();
    assert_eq!(
        rig.select("done, ratio, notes", "WHERE id IN ('rec1', 'rec2') ORDER BY id"),
        json!([[true, "0.5", null], [false, null, null]])
    );
}

#[test]
fn servicenow_says_when_it_cannot_see_deletions() {
    let rig = Rig::new("servicenow");
    rig.sync();
    rig.switch(json!({"unaudited": true}));
    rig.sync();
    assert_has(&rig.state().to_string(), "cannot read sys_audit_delete");
}

#[test]
fn a_worksheet_s_numbers_stay_numbers_among_dates_and_a_respelt_header_keeps_its_column() {
    let rig = Rig::new("google_sheets");
    rig.sync();
    rig.switch(json!({"plain": 23, "header": "ITEM "}));
    rig.sync();
    assert_eq!(
        rig.select("DISTINCT due", "WHERE due IS NOT NULL ORDER BY 1"),
        json!([["2027-01-02"], ["5000"]])
    );
    rig.switch(json!({"header": "Name"}));
    rig.sync();
    rig.switch(json!({"header": "name:"}));
    rig.sync();
    assert_eq!(rig.select("count(name)", ""), json!([[25]]));
}

#[test]
fn a_dropped_salesforce_column_stays_dropped_through_a_pass_without_records() {
    let rig = Rig::new("salesforce");
    rig.sync();
    rig.tarn.run(&["table", "drop-column", "app.account", "sales_region"]);
    rig.act(json!([{"forget": {"n": 24, "count": 1}}]));
    assert_has(&rig.sync(), "no change");
}
