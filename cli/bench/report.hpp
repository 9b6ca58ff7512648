// What `bench` prints.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "bench/model.hpp"
#include "json.hpp"

namespace samebit::cli {

/// Such as "1.25 ms".
std::string seconds_text(double seconds);
std::string error_text(double error);
/// "-" if there is no share.
std::string percent(std::optional<double> share);

/// The call, the format, where the weights are, and the shape.
std::vector<std::string> work_cells(const TimingRow& row);

void print_ceilings(const BenchRunner& runner);

/// A table for each suite among the rows.
void print_timings(const std::vector<TimingRow>& rows);

/// A table for attention, and one for the operations along rows.
void print_layers(const std::vector<LayerRow>& rows);
Json layers_json(const std::vector<LayerRow>& rows);

/// In place of those tables, for a GPU.
void print_beside_cpu(const BenchRunner& runner);
void print_counters(const Runtime& runtime);

/// The fields that every suite's JSON has.
std::vector<Json::Field> timing_fields(const BenchRunner& runner);

/// The tables of a model's matrices, and of its totals for each format.
void print_model(const std::vector<ModelMatrix>& matrices, const std::vector<TimingRow>& rows);
std::vector<Json::Field> model_fields(const std::vector<ModelMatrix>& matrices,
                                      const std::vector<TimingRow>& rows);

}  // namespace samebit::cli
