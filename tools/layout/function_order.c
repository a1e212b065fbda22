/* Call-chain clustering, from Ottoni and Maher's "Optimizing Function Placement for Large-Scale
 * Data-Center Applications": each function's group goes behind that of its most frequent caller. */
#include "tools/layout/function_order.h"

#include "support/count.h"

/* The hot functions do this share of all work. What merely ran through is not among them, however
 * short the run. */
static const double HOT_SHARE = 0.9999, LEAST_HOT_RUNS = 2;

/* A group stops growing at the size of an instruction cache, or where it would become thin. */
enum { LARGEST_GROUP = 32 << 10, MOST_THINNING = 8 };

typedef struct Member {
  uint32_t function;
  double work;
  uint64_t bytes;
  struct Member *leader, *next, *last; /* `work`, `bytes` and `last` of a leader are its group's */
  Jump main_call;
} Member;

typedef VEC(Member *) Members;

static double density(const Member *member) {
  return member->work / (double)member->bytes;
}

static int compare_work(const void *a, const void *b) {
  const Member *x = *(Member *const *)a, *y = *(Member *const *)b;
  return x->work != y->work ? ORDER(y->work, x->work) : ORDER(x->function, y->function);
}

static int compare_density(const void *a, const void *b) {
  const Member *x = *(Member *const *)a, *y = *(Member *const *)b;
  int order = ORDER(density(y), density(x));
  return order ? order : ORDER(x->function, y->function);
}

/* A member without a leader is not hot. */
static Members choose_hot(Arena *arena, Member *members, uint32_t count) {
  Members hot = {0};
  double total = 0, covered = 0;
  for (uint32_t i = 0; i < count; i++) {
    total += members[i].work;
    if (members[i].work > LEAST_HOT_RUNS * (double)members[i].bytes)
      vec_push(arena, &hot, &members[i]);
  }
  vec_sort(&hot, compare_work);
  uint32_t kept = 0;
  for (; kept < hot.count && covered < HOT_SHARE * total; kept++) {
    covered += hot.items[kept]->work;
    hot.items[kept]->leader = hot.items[kept]->last = hot.items[kept];
  }
  hot.count = kept;
  return hot;
}

static void follow_caller(Member *member, Member *caller) {
  Member *front = caller->leader, *back = member->leader;
  double work = front->work + back->work;
  uint64_t bytes = front->bytes + back->bytes;
  double joined = work / (double)bytes;
  if (front == back || bytes > LARGEST_GROUP || joined * MOST_THINNING < density(front) ||
      joined * MOST_THINNING < density(back))
    return;
  front->last->next = back;
  front->last = back->last;
  front->work = work;
  front->bytes = bytes;
  for (; back; back = back->next)
    back->leader = front;
}

static Member *make_members(Arena *arena, const Activity *activity, const Clusters *clusters) {
  const Binary *binary = activity->binary;
  Member *members = NEW_ARRAY(arena, Member, binary->functions.count);
  for (uint32_t i = 0; i < binary->functions.count; i++) {
    Function function = binary->functions.items[i];
    members[i] = (Member){.function = i,
                          .work = (double)activity->work[i],
                          .bytes = count_max(function.end - function.start, 1)};
  }
  for (uint32_t i = 0; i < clusters->all.count; i++)
    members[clusters->all.items[i].function].bytes = count_max(clusters->all.items[i].bytes, 1);
  return members;
}

FunctionOrder function_order_make(Arena *arena, const Activity *activity,
                                  const Clusters *clusters) {
  Arena scratch = {0};
  Member *members = make_members(&scratch, activity, clusters);
  Members hot = choose_hot(&scratch, members, activity->binary->functions.count), leaders = {0};
  for (uint32_t i = 0; i < activity->calls.count; i++) {
    Jump call = activity->calls.items[i], *best = &members[call.to].main_call;
    if (members[call.from].leader &&
        (call.count > best->count || (call.count == best->count && call.from < best->from)))
      *best = call;
  }
  vec_sort(&hot, compare_density);
  for (uint32_t i = 0; i < hot.count; i++)
    if (hot.items[i]->main_call.count)
      follow_caller(hot.items[i], &members[hot.items[i]->main_call.from]);
  for (uint32_t i = 0; i < hot.count; i++)
    if (hot.items[i]->leader == hot.items[i])
      vec_push(&scratch, &leaders, hot.items[i]);
  vec_sort(&leaders, compare_density);

  FunctionOrder order = {0};
  for (uint32_t i = 0; i < leaders.count; i++)
    for (const Member *member = leaders.items[i]; member; member = member->next)
      vec_push(arena, &order.hot, member->function);
  for (uint32_t i = 0; i < activity->first_runs.count; i++)
    if (!members[activity->first_runs.items[i]].leader)
      vec_push(arena, &order.startup, activity->first_runs.items[i]);
  arena_free(&scratch);
  return order;
}
