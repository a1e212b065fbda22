add_library(afdo_profile STATIC
  builder.c call_tree.c census.c contexts.c copies.c filter.c flow_sensitive.c lines.c llvm_overlap.c merge.c
  coroutines.c overlap.c profile.c ranking.c reshape.c size_limit.c sum.c summary.c versions.c
  formats/extbinary_index.c formats/extbinary_reader.c formats/extbinary_sections.c
  formats/extbinary_skim.c formats/extbinary_tables.c formats/extbinary_writer.c formats/formats.c
  formats/gcov_reader.c formats/gcov_writer.c formats/reading.c formats/remapping_rules.c
  formats/selection.c formats/text_parser.c formats/text_reader.c formats/text_writer.c
  formats/write_order.c
  infer/connect.c infer/fit.c infer/infer.c infer/min_cost_flow.c infer/problem.c infer/spread.c
  stale/anchors.c stale/edits.c stale/gaps.c stale/gcc_names.c stale/match.c stale/outline.c
  stale/membership.c stale/provenance.c stale/recovery.c stale/renames.c)
target_link_libraries(afdo_profile PUBLIC afdo_support)
