/* The ConfigMap that a job reads is edited in Git. */
#include "tests/sim/api_server.h"
#include "tests/sim/scenario.h"

static struct workload *deploy_with(struct cluster *cluster, enum rules_standing standing)
{
    cluster->blueprint.rules = "first";
    cluster->blueprint.rules_standing = standing;
    return deploy(cluster);
}

static void an_edit_is_an_upgrade_and_the_old_copy_goes(struct cluster *cluster)
{
    struct workload *first = deploy_with(cluster, RULES_IN_GIT);
    cluster->blueprint.rules = "second";
    push_to_green(cluster);
    EXPECT(cluster, running(cluster) != first && api_count_objects(cluster, "ConfigMap") == 1);
}

static void a_bad_edit_is_rolled_back_to_the_old_content(struct cluster *cluster)
{
    struct workload *first = deploy_with(cluster, RULES_IN_GIT);
    cluster->blueprint.rules = "--crash";
    push_to_rollback(cluster, "rolled back");
    EXPECT(cluster, program_is_same(running(cluster)->spec, first->spec));
    EXPECT(cluster, api_count_objects(cluster, "ConfigMap") == 1);
}

static void the_last_good_copy_outlasts_a_release_that_is_not_rolled_back(struct cluster *cluster)
{
    cluster->blueprint.no_rollback = true;
    struct workload *first = deploy_with(cluster, RULES_IN_GIT);
    cluster->blueprint.rules = "--crash";
    push_to_red(cluster, "");
    EXPECT(cluster, api_has_copies(cluster, first->spec));
}

static void a_suspended_job_keeps_its_copy_and_resumes_with_an_edit(struct cluster *cluster)
{
    struct workload *first = deploy_with(cluster, RULES_IN_GIT);
    cluster->blueprint.suspended = true;
    push_to_green(cluster);
    EXPECT(cluster, api_has_copies(cluster, first->spec));
    cluster->blueprint.rules = "second";
    push_to_green(cluster);
    EXPECT(cluster, cluster->tally.starts == 1);
    cluster->blueprint.suspended = false;
    push_to_green(cluster);
}

static void a_deleted_copy_is_put_back(struct cluster *cluster)
{
    struct workload *first = deploy_with(cluster, RULES_IN_GIT);
    api_delete_object(cluster, "ConfigMap", NULL);
    expect_green(cluster);
    EXPECT(cluster, running(cluster) == first && api_has_copies(cluster, first->spec));
}

static void learning_what_a_job_reads_restarts_nothing(struct cluster *cluster)
{
    struct workload *first = deploy_with(cluster, RULES_UNKNOWN);
    size_t entries = cluster_record(cluster)->history_count;
    cluster->blueprint.rules_standing = RULES_IN_GIT;
    push_to_green(cluster);
    EXPECT(cluster, running(cluster) == first && cluster_record(cluster)->history_count == entries);
    EXPECT(cluster, release_pins_original(&cluster_record(cluster)->current, "ConfigMap", "rules"));

    cluster->blueprint.rules = "--crash";
    push_to_rollback(cluster, "rolled back");
    EXPECT(cluster,
           !release_pins_original(&cluster_record(cluster)->current, "ConfigMap", "rules"));
}

static void learning_what_a_job_reads_does_not_retry_a_failed_commit(struct cluster *cluster)
{
    deploy_with(cluster, RULES_UNKNOWN);
    cluster->blueprint.argument = "--crash";
    push_to_rollback(cluster, "rolled back");
    struct workload *back = running(cluster);
    cluster->blueprint.rules_standing = RULES_IN_GIT;
    push_to_red(cluster, "rolled back");
    EXPECT(cluster, running(cluster) == back);
}

static void an_upgrade_while_its_file_is_broken_keeps_the_copy(struct cluster *cluster)
{
    struct workload *first = deploy_with(cluster, RULES_IN_GIT);
    cluster->blueprint.rules_standing = RULES_UNKNOWN;
    cluster->blueprint.build++;
    push_to_green(cluster);
    EXPECT(cluster, spec_knows_the_same(running(cluster)->spec, first->spec));
}

static void leaving_git_and_coming_back_restarts_nothing(struct cluster *cluster)
{
    struct workload *first = deploy_with(cluster, RULES_IN_GIT);
    cluster->blueprint.rules_standing = RULES_OUTSIDE_GIT;
    push_to_green(cluster);
    EXPECT(cluster, api_has_copies(cluster, first->spec));
    cluster->blueprint.rules_standing = RULES_IN_GIT;
    push_to_green(cluster);
    EXPECT(cluster, running(cluster) == first);
}

static void opting_out_restarts_once_and_then_never(struct cluster *cluster)
{
    deploy_with(cluster, RULES_IN_GIT);
    cluster->blueprint.rules_standing = RULES_RELOADED;
    push_to_green(cluster);
    cluster->blueprint.rules = "second";
    push_to_green(cluster);
    EXPECT(cluster, cluster->tally.starts == 2 && !api_has_object(cluster, "ConfigMap"));
}

static void opting_out_costs_nothing_where_pods_read_the_original(struct cluster *cluster)
{
    struct workload *first = deploy_with(cluster, RULES_UNKNOWN);
    cluster->blueprint.rules_standing = RULES_IN_GIT;
    push_to_green(cluster);
    cluster->blueprint.rules_standing = RULES_RELOADED;
    push_to_green(cluster);
    EXPECT(cluster, running(cluster) == first);
}

static void an_edit_that_cannot_reach_the_pods_is_refused_until_it_can(struct cluster *cluster)
{
    struct workload *first = deploy_with(cluster, RULES_CONTESTED);
    cluster->blueprint.rules = "second";
    push_to_red(cluster, "another tool's");
    EXPECT(cluster, running(cluster) == first && !api_has_object(cluster, "ConfigMap"));
    cluster->blueprint.rules_standing = RULES_IN_GIT;
    push_to_green(cluster);
    EXPECT(cluster, running(cluster) != first);
}

static void an_original_that_is_left_behind_stops_no_edit(struct cluster *cluster)
{
    struct workload *first = deploy_with(cluster, RULES_IN_GIT);
    cluster->blueprint.rules_standing = RULES_CONTESTED;
    cluster->blueprint.rules = "second";
    push_to_green(cluster);
    EXPECT(cluster, running(cluster) != first && api_count_objects(cluster, "ConfigMap") == 1);
    expect_quiet(cluster->world, 5 * MINUTE);
}

const struct scenario READ_SCENARIOS[] = {
    SCENARIO(an_edit_is_an_upgrade_and_the_old_copy_goes, ANY_HA),
    SCENARIO(a_bad_edit_is_rolled_back_to_the_old_content, ANY_HA),
    SCENARIO(the_last_good_copy_outlasts_a_release_that_is_not_rolled_back, WITHOUT_HA),
    SCENARIO(a_suspended_job_keeps_its_copy_and_resumes_with_an_edit, WITHOUT_HA),
    SCENARIO(a_deleted_copy_is_put_back, WITHOUT_HA),
    SCENARIO(learning_what_a_job_reads_restarts_nothing, WITHOUT_HA),
    SCENARIO(learning_what_a_job_reads_does_not_retry_a_failed_commit, WITHOUT_HA),
    SCENARIO(an_upgrade_while_its_file_is_broken_keeps_the_copy, WITHOUT_HA),
    SCENARIO(leaving_git_and_coming_back_restarts_nothing, WITHOUT_HA),
    SCENARIO(opting_out_restarts_once_and_then_never, WITHOUT_HA),
    SCENARIO(opting_out_costs_nothing_where_pods_read_the_original, WITHOUT_HA),
    SCENARIO(an_edit_that_cannot_reach_the_pods_is_refused_until_it_can, WITHOUT_HA),
    SCENARIO(an_original_that_is_left_behind_stops_no_edit, WITHOUT_HA),
    {0},
};
