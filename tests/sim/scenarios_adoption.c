/* The agent's side of `adopt`. Each story plays the command's part, and the operator's. */
#include "tests/sim/api_server.h"
#include "tests/sim/scenario.h"

#define SAVEPOINT "s3://operator/savepoint-abcdef-1"
#define FAULTS_PER_RUN 6

static enum adoption_stage stage(struct cluster *cluster)
{
    return cluster_record(cluster)->adoption.stage;
}

static bool has_left_preparation(void *cluster)
{
    const struct record *record = cluster_record(cluster);
    return text_equal(record->adoption.id, ((struct cluster *)cluster)->weather.theirs.note.id) &&
           record->adoption.stage != ADOPTION_PREPARING;
}

static void commit_beside_the_operator(struct cluster *cluster)
{
    cluster->weather.operator_runs_it = true;
    cluster->weather.theirs = (struct operator_view){"FlinkDeployment", .has_job = true};
    if (storage_find(cluster->world, SAVEPOINT) == NULL) {
        person_bring_savepoint(cluster->world, SAVEPOINT);
    }
    push_to_red(cluster, "flinksync adopt");
}

static void prepare(struct cluster *cluster)
{
    struct world *world = cluster->world;
    person_ask(cluster, REQUEST_ADOPT);
    cluster->weather.theirs.note.id = cluster->resource.overrides.request.id;
    world_run(world, world->now + HOUR, has_left_preparation, cluster);
}

static void hand_over(struct cluster *cluster)
{
    struct operator_view *theirs = &cluster->weather.theirs;
    EXPECT(cluster, stage(cluster) == ADOPTION_WAITING);
    theirs->is_told_to_stop = theirs->has_stopped = theirs->note.is_handed_over = true;
    theirs->note.savepoint = SAVEPOINT;
    storage_find(cluster->world, SAVEPOINT)->starts_asked++;
    cluster->truth.went_back_to_operator = true;
    world_disturb(cluster->world, cluster->world->now);
}

static bool has_verdict(void *cluster)
{
    return stage(cluster) == ADOPTION_DROPPED || stage(cluster) == ADOPTION_KEPT;
}

/* The command resumes the operator's job as soon as it reads that ours was dropped. */
static void await_verdict(struct cluster *cluster)
{
    struct world *world = cluster->world;
    world_run(world, world->now + 3 * HOUR, has_verdict, cluster);
    EXPECT(cluster, has_verdict(cluster));
    for (const struct workload *each = cluster->workloads;
         each != NULL && stage(cluster) == ADOPTION_DROPPED; each = each->next) {
        EXPECT(cluster, !flink_is_processing(each) && !each->evidence.checkpointed);
    }
}

static void resume_operator(struct cluster *cluster)
{
    cluster->weather.theirs = (struct operator_view){"FlinkDeployment", .has_job = true};
    world_disturb(cluster->world, cluster->world->now + MINUTE);
}

static void delete_operators_object(struct cluster *cluster)
{
    cluster->weather.operator_runs_it = false;
    cluster->weather.theirs = (struct operator_view){0};
    world_disturb(cluster->world, cluster->world->now + MINUTE);
}

static void finish(struct cluster *cluster)
{
    settle(cluster->world);
    EXPECT(cluster, stage(cluster) == ADOPTION_KEPT);
    EXPECT(cluster, cluster_record(cluster)->attempt.outcome == OUTCOME_SUCCEEDED);
    EXPECT(cluster, !api_has_object(cluster, "Service"));
    delete_operators_object(cluster);
    expect_green(cluster);
    EXPECT(cluster, stage(cluster) == ADOPTION_NONE && api_has_object(cluster, "Service"));
}

static void
a_job_starts_only_once_it_is_handed_over_and_takes_its_names_last(struct cluster *cluster)
{
    struct operator_view *theirs = &cluster->weather.theirs;
    cluster->blueprint.initial_savepoint = person_bring_savepoint(cluster->world, "s3://old/sp-1");
    commit_beside_the_operator(cluster);
    prepare(cluster);
    EXPECT(cluster, cluster_record(cluster)->next.pod_uid != NULL);
    agent_kill(cluster->world->leader, SECOND);
    theirs->is_told_to_stop = theirs->has_stopped = true;
    run_for(cluster->world, 2 * MINUTE);
    EXPECT(cluster, cluster->tally.starts == 0);
    hand_over(cluster);
    finish(cluster);
    EXPECT(cluster, cluster->tally.starts == 1 && text_equal(started_from(cluster), SAVEPOINT));
    EXPECT(cluster, !storage_find(cluster->world, SAVEPOINT)->deleted);
}

static void a_note_does_not_start_a_job_beside_one_that_was_resumed(struct cluster *cluster)
{
    commit_beside_the_operator(cluster);
    prepare(cluster);
    hand_over(cluster);
    cluster->weather.theirs.is_told_to_stop = false;
    run_for(cluster->world, HOUR);
    EXPECT(cluster, stage(cluster) == ADOPTION_DROPPED && is_red_with(cluster, "in time"));
    EXPECT(cluster, cluster->tally.starts == 0 && !api_has_object(cluster, "Service"));

    /* Nor does it once its adoption is over. */
    cluster->weather.theirs.is_told_to_stop = true;
    person_ask(cluster, REQUEST_RETRY);
    settle(cluster->world);
    EXPECT(cluster, cluster->tally.starts == 0 && is_red_with(cluster, "flinksync adopt"));
}

static void a_commit_waits_only_for_an_adoption_that_has_stopped_the_job(struct cluster *cluster)
{
    commit_beside_the_operator(cluster);
    prepare(cluster);
    cluster->blueprint.build++;
    push_to_red(cluster, "flinksync adopt");
    EXPECT(cluster, stage(cluster) == ADOPTION_DROPPED);

    prepare(cluster);
    cluster->weather.theirs.is_told_to_stop = true;
    cluster->blueprint.build++;
    push(cluster->world);
    run_for(cluster->world, 2 * MINUTE);
    hand_over(cluster);
    finish(cluster);
    EXPECT(cluster, cluster->tally.starts == 2);
}

static void an_adoption_drops_state_only_where_that_is_meant(struct cluster *cluster)
{
    cluster->blueprint.new_uids = cluster->blueprint.allow_non_restored = true;
    commit_beside_the_operator(cluster);
    cluster->weather.theirs.note.snapshot = SAVEPOINT;
    prepare(cluster);
    settle(cluster->world);
    EXPECT(cluster, stage(cluster) == ADOPTION_DROPPED && is_red_with(cluster, "drops none"));

    cluster->weather.theirs.note.may_drop_state = true;
    prepare(cluster);
    hand_over(cluster);
    finish(cluster);
}

static void a_job_is_not_stopped_for_a_release_that_was_not_tried(struct cluster *cluster)
{
    cluster->blueprint.argument = "--unknown-flink";
    commit_beside_the_operator(cluster);
    prepare(cluster);
    settle(cluster->world);
    EXPECT(cluster,
           stage(cluster) == ADOPTION_DROPPED && is_red_with(cluster, "could not be made"));
}

static void a_hand_over_is_void_once_the_operators_spec_has_changed(struct cluster *cluster)
{
    commit_beside_the_operator(cluster);
    prepare(cluster);
    hand_over(cluster);
    cluster->weather.theirs.has_changed = true;
    await_verdict(cluster);
    EXPECT(cluster, stage(cluster) == ADOPTION_DROPPED && cluster->tally.starts == 0);
}

static void a_job_that_fails_at_once_is_gone_before_it_is_given_back(struct cluster *cluster)
{
    cluster->blueprint.argument = "--crash";
    cluster->blueprint.initial_savepoint = person_bring_savepoint(cluster->world, "s3://old/sp-1");
    commit_beside_the_operator(cluster);
    prepare(cluster);
    hand_over(cluster);
    await_verdict(cluster);
    EXPECT(cluster, stage(cluster) == ADOPTION_DROPPED);

    /* The operator's job has run on, so neither savepoint is the newest state. */
    int starts = cluster->tally.starts;
    delete_operators_object(cluster);
    cluster->blueprint.argument = NULL;
    push_to_red(cluster, "gone back to the Apache operator");
    EXPECT(cluster, cluster->tally.starts == starts);

    cluster->weather.operator_runs_it = true;
    resume_operator(cluster);
    prepare(cluster);
    hand_over(cluster);
    finish(cluster);
}

static void a_job_is_given_back_only_without_a_checkpoint_whatever_strikes(struct cluster *cluster)
{
    struct world *world = cluster->world;
    struct blueprint blueprint = cluster->blueprint;
    cluster->in_git = false;
    for (int i = 0; i < FAULTS_PER_RUN && world->failure == NULL; i++) {
        enum fault fault = (enum fault)chance_between(&world->chance, FAULT_KILL_BEFORE,
                                                      FIRST_SUBMITTER_FAULT - 1);
        blueprint.argument = chance_one_in(&world->chance, 3) ? "--crash" : NULL;
        struct cluster *job =
            world_add_cluster(world, arena_printf(&world->arena, "z%02d", i), blueprint);
        commit_beside_the_operator(job);
        prepare(job);
        job->weather.drops_restore_path = chance_one_in(&world->chance, 6);
        hand_over(job);
        run_for(world, chance_between(&world->chance, 0, 8 * SECOND));
        if (fault < FIRST_WORLD_FAULT) {
            world->trap = (struct trap){fault, .only_writes = true};
        } else {
            fault_strike(job, fault);
        }
        await_verdict(job);
    }
}

static void a_nonce_that_was_raised_for_the_operator_counts_as_seen(struct cluster *cluster)
{
    cluster->blueprint.initial_savepoint = person_bring_savepoint(cluster->world, "s3://old/sp-1");
    commit_beside_the_operator(cluster);
    cluster->blueprint.redeploy_nonce = 1;
    cluster->blueprint.argument = "--crash";
    push_to_red(cluster, "flinksync adopt");
    prepare(cluster);
    hand_over(cluster);
    await_verdict(cluster);
    EXPECT(cluster, cluster_record(cluster)->nonces.redeploy == 1);
}

static void a_job_that_is_resumed_beside_ours_is_told_of(struct cluster *cluster)
{
    commit_beside_the_operator(cluster);
    prepare(cluster);
    hand_over(cluster);
    settle(cluster->world);
    resume_operator(cluster);
    settle(cluster->world);
    EXPECT(cluster, text_contains(cluster_record(cluster)->adoption.problem, "resumed"));
    expect_quiet(cluster->world, HOUR);

    cluster->blueprint.build++;
    push(cluster->world);
    run_for(cluster->world, HOUR);
    EXPECT(cluster, cluster->tally.starts == 1);
}

static void a_session_cluster_starts_beside_the_operators_without_its_names(struct cluster *cluster)
{
    cluster->blueprint.session = true;
    commit_beside_the_operator(cluster);
    cluster->weather.theirs.has_job = false;
    prepare(cluster);
    finish(cluster);
}

static void a_session_job_is_taken_over_as_any_other(struct cluster *cluster)
{
    struct cluster *session = household_around(cluster).session;
    commit_beside_the_operator(cluster);
    prepare(cluster);
    hand_over(cluster);
    await_verdict(cluster);
    delete_operators_object(cluster);
    expect_green(cluster);
    EXPECT(cluster,
           stage(cluster) == ADOPTION_NONE && running(cluster)->tenancy.host == running(session));
    EXPECT(cluster, text_equal(started_from(cluster), SAVEPOINT));
}

static void a_session_job_that_fails_at_once_is_given_back(struct cluster *cluster)
{
    household_around(cluster);
    cluster->blueprint.argument = "--crash";
    commit_beside_the_operator(cluster);
    prepare(cluster);
    hand_over(cluster);
    await_verdict(cluster);
    EXPECT(cluster, stage(cluster) == ADOPTION_DROPPED);
}

static void each_vertex_keeps_its_size_where_the_load_sets_that(struct cluster *cluster)
{
    const struct vertex_cap sizes[] = {{VERTEX_IDS[0], 2}, {VERTEX_IDS[VERTEX_COUNT - 1], 5}};
    commit_beside_the_operator(cluster);
    cluster->weather.theirs.note.vertices = (struct vertex_caps){sizes, ARRAY_LENGTH(sizes)};
    prepare(cluster);
    settle(cluster->world);
    EXPECT(cluster, is_red_with(cluster, "from parallelism 5 to 2"));

    cluster->blueprint.max_replicas = 8;
    cluster->blueprint.apply = "auto";
    cluster->blueprint.patient = true;
    push_to_red(cluster, "flinksync adopt");
    prepare(cluster);
    hand_over(cluster);
    run_until_step(cluster, STEP_PUBLISH);
    const struct release *release = &cluster_record(cluster)->current;
    EXPECT(cluster, release->replicas == 5);
    for (size_t i = 0; i < ARRAY_LENGTH(sizes); i++) {
        const struct vertex *vertex = graph_find(&release->run.graph, sizes[i].id);
        EXPECT(cluster, vertex != NULL && vertex->parallelism == sizes[i].parallelism);
    }
}

const struct scenario ADOPTION_SCENARIOS[] = {
    SCENARIO(a_job_starts_only_once_it_is_handed_over_and_takes_its_names_last, ANY_HA),
    SCENARIO(a_note_does_not_start_a_job_beside_one_that_was_resumed, ANY_HA),
    SCENARIO(a_commit_waits_only_for_an_adoption_that_has_stopped_the_job, ANY_HA),
    SCENARIO(an_adoption_drops_state_only_where_that_is_meant, ANY_HA),
    SCENARIO(a_job_is_not_stopped_for_a_release_that_was_not_tried, WITHOUT_HA),
    SCENARIO(a_hand_over_is_void_once_the_operators_spec_has_changed, WITHOUT_HA),
    SCENARIO(a_job_that_fails_at_once_is_gone_before_it_is_given_back, ANY_HA),
    SCENARIO(a_job_is_given_back_only_without_a_checkpoint_whatever_strikes, ANY_HA),
    SCENARIO(a_nonce_that_was_raised_for_the_operator_counts_as_seen, WITHOUT_HA),
    SCENARIO(a_job_that_is_resumed_beside_ours_is_told_of, ANY_HA),
    SCENARIO(a_session_cluster_starts_beside_the_operators_without_its_names, ANY_HA),
    SCENARIO(a_session_job_is_taken_over_as_any_other, ANY_HA),
    SCENARIO(a_session_job_that_fails_at_once_is_given_back, ANY_HA),
    SCENARIO(each_vertex_keeps_its_size_where_the_load_sets_that, ANY_HA),
    {0},
};
