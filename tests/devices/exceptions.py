"""The tests that do not apply on the simulated host, by reason. Each pattern is a part of a test's id."""

ON_A_GPU_HOST = {
    "it starts other processes, which are not simulated": """
        test_two_hosts_train kvstore/test_distributed.py kvstore/test_cluster.py does_not_import
    """,
    "it takes JAX's four devices for CPUs": """
        test_inputs_move_to_the_weights test_models_made_from_a_model_stay test_a_missing_device_is_named
        test_a_call_on_a_split_batch
    """,
}

ON_A_GPU = {
    "it is about the NumPy back end": """
        compile_nothing compiles_nothing without_compiling test_a_hot_table_is_still_updated_in_place
        test_a_write_replaces_the_host_items test_a_write_through_a_view_goes_into_the_arrays_own_memory
    """,
    "it is about CPU contexts, or spells one out": """
        test_cpu_contexts_mix test_printing_is_mxnets test_each_constructor_gives_the_same_matrix
        test_a_batch_in_main_memory test_ndarrays_on_the_cpu_choose_no_device
        test_misuse_names_the_parameter_and_the_cause test_executor.py*is?on?cpu test_a_stale_gradient_raises
    """,
    "it loads parameters without a context, and so onto the CPU, as in MXNet": """
        test_load_matches_children test_mxnets_export_imports export_and_import
        test_parameters_load_in_the_other_mode gluon/test_scenarios.py*files
        test_a_symbol_infers_partial_shapes_and_runs test_a_symbol_block_gives_mxnets_outputs
    """,
    "each device has its own random numbers and counts of updates": """
        test_a_seed_or_a_key_gives_the_numbers test_saved_states_open_and_training_goes_on
    """,
}
