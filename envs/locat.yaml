channels:
  - conda-forge
dependencies:
  - python =3.11
  - pip
  - pip:
      - anndata==0.12.19
      - h5py==3.16.0
      - jax==0.6.2
      - locat==0.1.6
      - numba==0.68.1
      - numpy==2.4.6
      - pandas==2.3.3
      - pydantic==2.14.4
      - scanpy==1.11.5
      - scikit-misc==0.5.3
      - scipy==1.17.1
      - smart-open==7.7.1
      - threadpoolctl==3.8.0
      - tqdm==4.70.2
