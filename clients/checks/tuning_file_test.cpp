// What the tuning file stores and how it is read, through the C interface, on scripted devices.
#include <sys/stat.h>

#include <algorithm>

#include "checks/tuning_file_fixture.hpp"
#include "tuning/shared_file.hpp"

namespace hipsparselt::scripted {
namespace {

// The entries of golden(), in format 2.
std::string read_golden_format_2() { return contents_of(GOLDEN_DIRECTORY "/tuning-2.txt"); }

std::string replaced(std::string text, const std::string& from, const std::string& to) {
  EXPECT_NE(text.find(from), std::string::npos) << from;
  for (size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size())
    text.replace(at, from.size(), to);
  return text;
}

TEST_F(TuningFile, AnotherProcesssSearchBecomesConfigurationZero) {
  EXPECT_EQ(runs(), kModelled);
  EXPECT_FALSE(fs::exists(path));
  ASSERT_EQ(status_of(start_process([] { Planned().search(); })), 0);
  EXPECT_EQ(runs(), kFastest);
  EXPECT_EQ(Planned().selected(), Pair(0, 1));
  EXPECT_TRUE(is_saved(kEdge));
  EXPECT_FALSE(is_saved(8));
  EXPECT_EQ(contents_of(log_path), "");
}

TEST_F(TuningFile, IsWrittenAsTheGoldenFile) {
  for (const int columns : {kEdge, 8, kEdge}) Planned(columns).search();
  EXPECT_EQ(contents_of(path), read_golden_format_2());
}

TEST_F(TuningFile, Format2ServesARangeAndFormat1OneTokenCount) {
  for (const bool is_format_2 : {false, true}) {
    write(is_format_2 ? read_golden_format_2() : golden());
    Planned any_token_count(100);
    any_token_count.plan_all_token_counts();
    for (int columns = 1; columns <= 100; ++columns) {
      const bool is_in_range = (columns > 4 && columns <= 8) || (columns > 48 && columns <= kEdge);
      const bool is_served = is_format_2 ? is_in_range : columns == 8 || columns == kEdge;
      EXPECT_EQ(runs(columns), is_served ? kFastest : kModelled) << columns;
      EXPECT_EQ(any_token_count.multiply_tokens(*device, columns), is_in_range ? kFastest : kModelled) << columns;
    }
  }
}

TEST_F(TuningFile, TheNearestTokenCountOfARangeWins) {
  write(read_golden_format_2() +
        replaced(replaced(read_golden_format_2(), "columns=64", "columns=50"), "split=2", "split=1"));
  EXPECT_EQ(runs(56), Pair(1, 1));
  EXPECT_EQ(runs(58), kFastest);
}

TEST_F(TuningFile, Format2EntriesFollowAnUnchangedFormat1File) {
  write(golden());
  for (const int columns : {kEdge, 8}) Planned(columns).search();
  EXPECT_EQ(contents_of(path), golden() + read_golden_format_2());
}

TEST_F(TuningFile, AnInterruptedAppendIsIgnoredAndOverwritten) {
  const std::string whole = read_golden_format_2();
  for (size_t size = whole.rfind("rows=") + 1; size < whole.size() - 1; ++size) {
    write(whole.substr(0, size) + std::string(size % 2 * 300, '\0'));
    EXPECT_EQ(runs(), kFastest);
    Planned(8).search();
    ASSERT_EQ(contents_of(path), whole) << size;
    ASSERT_EQ(contents_of(log_path), "");
  }
}

TEST_F(TuningFile, ASaveNeitherParsesNorRewritesOldEntries) {
  std::string text = read_golden_format_2();
  for (int row_count = 100; row_count < 600; ++row_count) {
    text += replaced(read_golden_format_2(), "rows=64", concat("rows=", row_count));
  }
  write(text);
  const uint64_t inode = tuning::get_stamp(path).inode;
  Planned product(16);
  ASSERT_EQ(status_of(start_process([] { Planned(32).search(); })), 0);
  const size_t allocation_count = heap_allocations();
  product.search();
  EXPECT_LT(heap_allocations() - allocation_count, 200);
  EXPECT_EQ(tuning::get_stamp(path).inode, inode);
  EXPECT_TRUE(is_saved(16) && is_saved(32));
}

TEST_F(TuningFile, ASaveSeesAnEditThatLengthenedTheFile) {
  write(read_golden_format_2());
  Planned product(16);
  std::ofstream(path) << replaced(read_golden_format_2(), "columns=8", "columns=32");
  product.search();
  EXPECT_TRUE(is_saved(16) && is_saved(32) && !is_saved(8));
}

TEST_F(TuningFile, NamesKernelsWhateverTheirNumbers) {
  write(golden());
  device = &use_device({{}, {{2, 2.2}}, {{1}}});
  EXPECT_EQ(runs(), kFastest);
}

TEST_F(TuningFile, EveryPartOfTheKeyCounts) {
  const std::pair<const char*, const char*> changes[] = {
      {"rows=64", "rows=32"},       {"columns=64", "columns=32"},  {"depth=64", "depth=32"},
      {" batches=1", " batches=2"}, {"sparse=f16", "sparse=bf16"}, {"dense=f16", "dense=e5m2"},
      {"output=f16", "output=f32"}, {"_batches=1", "_batches=2"},  {"=depth", "=rows"},
      {"=1,64,0", "=64,1,0"},       {"=1,64,0", "=1,64,4096"},     {"arch=\"", "arch=\"x"},
      {"units=4", "units=5"},       {"device=\"", "device=\"x "}};
  for (const auto& [from, to] : changes) {
    for (const std::string& text : {golden(), read_golden_format_2()}) {
      write(replaced(text, from, to));
      EXPECT_EQ(runs(), kModelled) << to;
      EXPECT_EQ(contents_of(log_path), "");
    }
  }
}

TEST_F(TuningFile, ADevicesNameStaysText) {
  device->description.name = "a \"b\" # c=d\r\n\xc2\xae";
  Planned().search();
  EXPECT_EQ(runs(), kFastest);
  EXPECT_EQ(contents_of(log_path), "");
}

TEST_F(TuningFile, AnEntryThatCannotRunIsSkippedAndKept) {
  for (const std::string& text : {replaced(golden(), "row1", "row9"), replaced(golden(), "split=2", "split=3"),
                                  replaced(read_golden_format_2(), "row1", "row9")}) {
    write(text);
    EXPECT_EQ(runs(), kModelled);
    EXPECT_TRUE(logged("line 2 of the tuning file is skipped"));
    Planned().search();
    EXPECT_EQ(runs(), kFastest);
    EXPECT_TRUE(contents_of(path).starts_with(text));
  }
}

TEST_F(TuningFile, TheLastEntryThatCanRunWins) {
  write(replaced(golden(), "split=2", "split=1") + "\xef\xbb\xbf" + golden() + replaced(golden(), "row1", "row9"));
  EXPECT_EQ(runs(), kFastest);
}

TEST_F(TuningFile, ReadsAndGrowsAsPeopleSaveIt) {
  const std::string clean = golden();
  for (const std::string& text :
       {clean, replaced(clean, "\n", "\r\n"), replaced(clean, "\n", "\r"), "\xef\xbb\xbf" + clean,
        "\n# A title\n" + replaced(clean, "\n", " # why\n \t\n\n  "), clean.substr(0, clean.size() - 1),
        replaced(clean, " ", " \t "), replaced(clean, "\"", "")}) {
    write(text);
    EXPECT_TRUE(runs() == kFastest && runs(8) == kFastest) << text;
    Planned(16).search();
    EXPECT_TRUE(is_saved(kEdge) && is_saved(8) && is_saved(16)) << text;
    EXPECT_TRUE(contents_of(path).starts_with(text));
    EXPECT_EQ(contents_of(path).ends_with("\r\n"), text.ends_with("\r\n"));
    EXPECT_EQ(contents_of(log_path), "");
  }
}

TEST_F(TuningFile, ACommentOutlivesTheEntryBeforeIt) {
  write(replaced(replaced(read_golden_format_2(), "split=2", "split=1"), "\"\n", "\" # why\n"));
  for (const int columns : {kEdge, 8}) Planned(columns).search();
  EXPECT_EQ(contents_of(path), replaced(read_golden_format_2(), "tuning 2\n", "tuning 2\n# why\n# why\n"));
}

TEST_F(TuningFile, AMistakeIsNamedWithItsLineAndTheFileIsLeftAlone) {
  const std::string clean = golden();
  const auto with = [&](const char* instead) { return replaced(clean, "columns=8", instead); };
  const std::pair<std::string, const char*> files[] = {
      {with("columns=eight"), ":3: columns is \"eight\", not a whole number"},
      {with("columns=0"), ":3: columns is \"0\""},
      {with("columns=4294967304"), ":3: columns is \"4294967304\""},
      {with("colums=8"), ":3: there is no field called \"colums\""},
      {with("columns=8 columns=8"), ":3: columns is given twice"},
      {with("columns= 8"), ":3: \"columns\" has no value"},
      {with("columns=8 fast_accum=0"), ":3: there is no field called \"fast_accum\""},
      {read_golden_format_2() + "fast_accum=2\n", ":4: fast_accum is \"2\", not 0 or 1"},
      {with("columns 8"), ":3: expected name=value"},
      {with("columns=8 dense_strides=1,2"), ":3: dense_strides is \"1,2\""},
      {with("columns=8 output=half"), ":3: output is \"half\""},
      {replaced(with(""), "\n", "\r\n\r\n"), ":5: columns is missing"},
      {clean.substr(0, clean.size() - 3), ":3: the value of \"device\" has no closing"},
      {clean + std::string(4096, '\0'), ":4: expected name=value, but found \"???"}};
  for (const auto& [text, message] : files) {
    write(text);
    EXPECT_EQ(runs(), kFastest) << "the other lines still serve";
    EXPECT_TRUE(logged(path.string() + message));
    EXPECT_EQ(Planned(16).search(), kFastestConfiguration);
    EXPECT_TRUE(logged("the result was not saved"));
    EXPECT_EQ(contents_of(path), text);
  }
}

TEST_F(TuningFile, AnotherKindOfFileOrALaterFormatIsNeitherUsedNorChanged) {
  const std::pair<std::string, const char*> files[] = {
      {replaced(golden(), "tuning 1", "tuning 3"), ":1: this is format 3"},
      {replaced(golden(), "tuning 1", "tuning"), ":1: expected 'hipsparselt-tuning 2'"},
      {"#!/bin/sh\nexport PATH\n" + golden(), ":2: a tuning file is UTF-8 text"}};
  for (const auto& [text, message] : files) {
    write(text);
    EXPECT_EQ(runs(), kModelled);
    EXPECT_TRUE(logged(message));
    Planned().search();
    EXPECT_EQ(contents_of(path), text);
  }
}

TEST_F(TuningFile, APathThatCannotHoldOneFailsNoCall) {
  ASSERT_EQ(mkfifo((folder / "pipe").c_str(), 0600), 0);
  write("");
  fs::resize_file(path, size_t{1} << 32);
  for (const fs::path& place : {folder, folder / "pipe", path / "below", path}) {
    setenv("HIPSPARSELT_TUNING_FILE", place.c_str(), 1);
    EXPECT_EQ(Planned().search(), kFastestConfiguration);
    EXPECT_TRUE(logged("not saved in " + place.string() + ": "));
  }
  EXPECT_TRUE(fs::is_fifo(folder / "pipe"));
}

TEST_F(TuningFile, MakesItsFolderAndKeepsLinksAndPermissions) {
  const fs::path target = folder / "a" / "b" / "tuning";
  setenv("HIPSPARSELT_TUNING_FILE", target.c_str(), 1);
  Planned().search();
  fs::permissions(target, fs::perms(0660));
  fs::create_symlink(target, path);
  setenv("HIPSPARSELT_TUNING_FILE", path.c_str(), 1);
  std::ofstream(target) << replaced(read_golden_format_2(), "split=2", "split=1");
  for (const int columns : {kEdge, 8}) Planned(columns).search();
  EXPECT_TRUE(fs::is_symlink(path));
  EXPECT_EQ(contents_of(target), read_golden_format_2());
  EXPECT_EQ(fs::status(target).permissions(), fs::perms(0660));
}

TEST_F(TuningFile, APlanKeepsTheConfigurationZeroThatItWasMadeWith) {
  Planned early;
  early.select(2, 1);
  ok(hipsparseLtMatmulPlanInit(&early.handle, &early.plan, &early.matmul, &early.selection));
  Planned().search();
  early.select(0, 1);
  EXPECT_EQ(early.multiply(*device), kModelled);
  Planned late;
  late.select(1, 1);
  EXPECT_EQ(late.multiply(*device), kModelled);
  ok(hipsparseLtMatmulPlanInit(&late.handle, &late.plan, &late.matmul, &late.selection));
  late.select(0, 1);
  EXPECT_EQ(late.multiply(*device), kFastest);
}

TEST_F(TuningFile, ASearchCanReturnToTheModelsChoice) {
  write(read_golden_format_2());
  device = &use_device({{.modelled = {2, 1}, .workspace_per_extra_split = 100}, {{2, 2.2}}});
  Planned product;
  EXPECT_EQ(product.multiply(*device), kFastest);
  EXPECT_EQ(product.search(), Pair(1, 2));
  EXPECT_EQ(product.multiply(*device), Pair(0, 2));
  EXPECT_EQ(runs(), Pair(0, 2));
  EXPECT_EQ(std::ranges::count(contents_of(path), '\n'), 3);
}

TEST_F(TuningFile, ASavedKernelGivesWayWhereItCannotRun) {
  write(golden());
  device = &use_device({{{1}}, {.modelled = {2, 3}, .workspace_per_extra_split = 100, .needs_alignment = true}});
  Planned product;
  EXPECT_EQ(product.workspace(), 100);
  EXPECT_EQ(product.multiply(*device), kFastest);
  EXPECT_EQ(product.multiply(*device, {.workspace = nullptr}), kModelled);
  EXPECT_EQ(product.multiply(*device, {.b = memory[1] + 2}), kModelled);
}

TEST_F(TuningFile, AHinderedSearchIsNotSaved) {
  use_device({{.modelled = {2, 1}, .workspace_per_extra_split = 100}, {{2}}});
  Planned().search({.workspace = nullptr});
  Planned().search({.b = memory[1] + 2});
  EXPECT_FALSE(fs::exists(path));
  EXPECT_TRUE(logged("the result is saved only with"));
}

TEST_F(TuningFile, ASearchOnAPartitionIsNotSaved) {
  const ScriptedDevice* partition = device;
  use_device({{{1}}, {{2, 2.2}}}).partition = partition;
  EXPECT_EQ(Planned().search({.stream = reinterpret_cast<hipStream_t>(memory[0])}), kFastestConfiguration);
  EXPECT_FALSE(fs::exists(path));
}

TEST_F(TuningFile, ASavedKernelStaysWithinTheReportedWorkspace) {
  write(golden());
  device = &use_device({{{1}}, {.modelled = {2, 3}, .workspace_per_extra_split = 100}});
  Planned product;
  product.select(1, 1);
  product.plan_again();
  product.select(0, 1);
  EXPECT_EQ(product.multiply(*device), kModelled);
  EXPECT_EQ(product.workspace(), 100);
  EXPECT_EQ(product.multiply(*device), kFastest);
}

TEST_F(TuningFile, TheAccumulationModeIsInTheKeyOfFormat2Only) {
  device = &use_device({{{1}, {9}}, {.modelled = {2}, .measured = {1}, .needs_fast_accumulation = true}, {{2}, {5}}});
  const auto get_row = [&](bool is_fast, bool searches) {
    Planned product(kEdge, 16, HIP_R_8F_E4M3);
    if (is_fast) product.enable_fast_accumulation();
    if (searches) product.search();
    return product.multiply(*device).first;
  };
  EXPECT_EQ(get_row(false, true), 2);
  EXPECT_EQ(get_row(true, false), 0);
  EXPECT_EQ(get_row(true, true), 1);
  EXPECT_EQ(get_row(true, false), 1);
  EXPECT_EQ(get_row(false, false), 2);
  write(replaced(replaced(replaced(contents_of(path), "tuning 2", "tuning 1"), " fast_accum=0", ""), " fast_accum=1",
                 ""));
  EXPECT_EQ(get_row(true, false), 1);
  EXPECT_EQ(get_row(false, false), 2);
}

TEST_F(TuningFile, PlanningAllocatesNothing) {
  write(golden());
  Planned product;
  ok(hipsparseLtDenseDescriptorInit(&product.handle, &product.dense, kEdge, 8, kEdge, 16, HIP_R_16F,
                                    HIPSPARSE_ORDER_COL));
  const size_t allocations = heap_allocations();
  ok(hipsparseLtMatmulPlanInit(&product.handle, &product.plan, &product.matmul, &product.selection));
  EXPECT_EQ(heap_allocations(), allocations);
  EXPECT_EQ(product.multiply(*device), kFastest);
}

}  // namespace
}  // namespace hipsparselt::scripted
